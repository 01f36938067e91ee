import json
import re

import numpy as np
import pytest
from PIL import Image

from test import drawn
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.datasets.training_set import read_training_set
from wiry_detector.errors import InputError
from wiry_detector.io.images import find_images, read_image, read_shape
from wiry_detector.training.augmentation.examples import load_example
from wiry_detector.training.presets import load_preset

RING = np.zeros((5, 7), np.uint8)
RING[1:4, 1:4], RING[2, 2] = 1, 0


def decoded(segmentation, shape=RING.shape):
    return Annotation("one", "ring", (1, 1, 3, 3), segmentation, False).mask(shape)


def test_runs_decode_column_by_column_and_keep_the_hole():
    np.testing.assert_array_equal(
        decoded({"size": [5, 7], "counts": [6, 3, 2, 1, 1, 1, 2, 3, 16]}), RING
    )
    random = np.random.default_rng(0)
    for mask in (RING, random.random((60, 50)) < 0.5, random.random((300, 400)) < 0.001, RING >= 0):
        np.testing.assert_array_equal(decoded(drawn.runs(mask.astype(np.uint8)), mask.shape), mask)


@pytest.mark.parametrize(
    "segmentation",
    [
        {"size": [5, 7], "counts": [6, 3]},
        {"size": [5, 7], "counts": drawn.runs(RING)["counts"][:-2]},
        {"size": [7, 5], "counts": [35]},
        {"size": [5, 7], "counts": "not runs"},
        [[1, 1, 2, 2]],
        [[1, 1, 2, 2, 1e12, 3]],
    ],
)
def test_a_broken_mask_is_refused(segmentation):
    with pytest.raises(InputError, match="one has a broken mask"):
        decoded(segmentation)


def test_polygons_are_filled():
    assert decoded([[1, 1, 4, 1, 4, 4, 1, 4]]).sum() == 9


@pytest.fixture
def edit(tmp_path):
    """Changes the labels of a set of three images, and reads them for training."""
    document = drawn.write_set(tmp_path, 3)

    def read(change, encoding="utf-8", **options):
        change(document)
        (tmp_path / "annotations.json").write_text(json.dumps(document), encoding)
        return read_training_set([tmp_path], **options)

    return read


def every(key, **values):
    return lambda document: [entry.update(values) for entry in document[key]]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (every("images", file_name="gone.png"), "gone.png, which does not exist"),
        (every("images", width=100), r"is 320x240, but .* says 100x240"),
        (every("images", id=1), "same id"),
        (every("annotations", bbox=[400, 0, 5, 5]), "annotation 0 .* outside 0.png"),
        (every("annotations", image_id=9), "does not list"),
        (every("annotations", bbox=[0, None, 5, 5]), "annotation 0 has a bad value"),
        (every("categories", name=None), "category entry 1 has no 'name'"),
        (lambda document: document.update(annotations=[]), "no object is labelled"),
        (lambda document: document.pop("images"), "not a COCO data set"),
    ],
)
def test_faults_are_named_with_their_file(edit, tmp_path, change, cause):
    with pytest.raises(InputError, match=f"{re.escape(str(tmp_path))}.*{cause}"):
        edit(change)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_files_read_the_same(edit, encoding):
    assert edit(lambda d: d["images"][0].update(file_name="images\\0.png"), encoding).n_objects == 3


def test_cvat_s_folders_are_followed(tmp_path):
    document = drawn.write_set(tmp_path / "images", 2)
    (tmp_path / "images" / "images").rename(tmp_path / "images" / "val")
    for image in document["images"]:
        image["file_name"] = image["file_name"].removeprefix("images/")
    labels = tmp_path / "annotations" / "instances_val.json"
    labels.parent.mkdir()
    labels.write_text(json.dumps(document))
    assert read_labels(labels)[1].path == tmp_path / "images" / "val" / "1.png"


def test_a_floating_point_image_is_refused(tmp_path):
    Image.new("F", (9, 9), 0.5).save(tmp_path / "a.tif")
    with pytest.raises(InputError, match="floating-point"):
        read_image(tmp_path / "a.tif")


def test_a_set_of_only_crowds_is_from_cvat_and_trains(edit):
    assert edit(lambda document: document["annotations"][0].update(iscrowd=1)).n_objects == 2
    assert edit(every("annotations", iscrowd=1)).n_objects == 3


def test_several_classes_need_a_choice(edit):
    def add_class(document):
        document["categories"].append({"id": 2, "name": "cone"})
        document["annotations"][0]["category_id"] = 2

    with pytest.raises(InputError, match="--label: cone, trestle"):
        edit(add_class)
    chosen = edit(add_class, label="Trestle")
    assert (chosen.label, chosen.n_objects, len(chosen.images)) == ("trestle", 2, 3)


def test_both_parts_of_the_split_show_the_object(edit):
    growing, held_out = edit(lambda d: d["annotations"].pop()).split(0.15, np.random.default_rng(0))
    assert [sum(len(image.annotations) for image in part) for part in (growing, held_out)] == [1, 1]
    assert len({image.path for image in growing + held_out}) == 3


@pytest.mark.parametrize(
    ("orientation", "shape", "corner"), [(6, (40, 20), (2, -2)), (3, (20, 40), (-2, -2))]
)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_exif_rotation_is_applied_once(tmp_path, name, orientation, shape, corner):
    image, exif = Image.new("RGB", (40, 20)), Image.Exif()
    image.paste((255, 0, 0), (0, 0, 8, 8))
    exif[0x0112] = orientation
    image.save(tmp_path / name, exif=exif)
    pixels = read_image(tmp_path / name)
    assert pixels.shape[:2] == read_shape(tmp_path / name) == shape
    assert pixels[corner][2] > 200 > pixels[corner][0]


@pytest.mark.parametrize("bits", [12, 16])
def test_deep_images_are_scaled(tmp_path, bits):
    Image.fromarray(np.array([[0, 2 ** (bits - 1), 2**bits - 1]], np.uint16)).save(
        tmp_path / "a.png"
    )
    assert read_image(tmp_path / "a.png")[0, :, 0].tolist() == [0, 128, 255]


def test_folders_give_their_images_in_order(tmp_path):
    for name in ("b.JPG", "a é.png", "sub/c.jpeg", "._b.JPG", "notes.txt", ".cache/d.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_images([tmp_path, tmp_path / "b.JPG"])
    assert [path.name for path in found] == ["a é.png", "b.JPG", "c.jpeg"]


def test_a_phone_photo_is_scaled_down_with_its_labels(tmp_path):
    Image.new("RGB", (4000, 3000)).save(tmp_path / "a.jpg")
    label = Annotation(
        "one", "x", (1000, 500, 500, 2000), [[1000, 500, 1500, 500, 1500, 2500, 1000, 2500]], False
    )
    example = load_example(LabelledImage(tmp_path / "a.jpg", (3000, 4000), [label]))
    assert example.photo.pixels.shape == (600, 800, 3)
    np.testing.assert_allclose(example.cutouts[0].box, [200, 100, 300, 500])


def test_a_huge_label_file_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(2 * 10**9 + 1)
    with pytest.raises(InputError, match="2 GB"):
        read_labels(tmp_path / "huge.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("scene: 90", "scene: is no setting of the default preset, which has .* scenes, "),
        ("held_out: 9", "held_out: must be a number over 0 and at most 0.5, not 9"),
        ("basis: gabor", "basis: is no setting .* add the line `preset: parts`"),
        ("held_out: .nan", "held_out: must be"),
        (
            "{preset: edge_operators, operator_ratios: [0]}",
            "operator_ratios: must be a list .* each a number over 0 .*, not 0",
        ),
        ("preset: best", "preset: is 'best', and must be one of default"),
        ("{preset: edge_probes, rings: 40, sigma: 8}", "rings times sigma"),
        ("a: [", "not YAML"),
        ("- 1", "name: value"),
    ],
)
def test_a_bad_preset_is_named(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=f"mine.yaml: .*{cause}"):
        load_preset(str(tmp_path / "mine.yaml"))
