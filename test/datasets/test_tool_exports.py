"""What labelling tools store beside a shape, and how they divide a set."""

import json
import shutil

import cv2
import numpy as np
import pytest

from test import drawn
from test.datasets import exports
from test.datasets.exports import ARCH, FRAME, mask_of, write
from wiry_detector.datasets.keypoints.reading import read_keypoints
from wiry_detector.datasets.labels.reading import NoLabels, read_labels
from wiry_detector.datasets.training_set import read_training_set, read_training_sets
from wiry_detector.errors import InputError

# A box of 100 by 50 about (160, 120), turned clockwise by the angle of a 3-4-5 triangle.
BOX, DEGREES = [110, 95, 100, 50], np.degrees(np.arctan2(3, 4))
CORNERS = [(135, 70), (215, 130), (185, 170), (105, 110)]
SIDES = "<bndbox><xmin>111</xmin><ymin>96</ymin><xmax>210</xmax><ymax>145</ymax></bndbox>"


def coco(**fields):
    entry = {"image_id": 0, "category_id": 1, "bbox": BOX, "segmentation": [], "iscrowd": 0}
    return "a.json", exports.coco_document(["a"]) | {"annotations": [entry | fields]}


def labelme(kind="polygon", points=CORNERS, **fields):
    return "a.json", exports.labelme_document("a", [exports.shape(kind, points, **fields)])


def voc(text):
    return "a.xml", f"<annotation><object><name>gate</name>{text}</object></annotation>"


def cvat_voc(name, value):
    added = f"<attribute><name>{name}</name><value>{value}</value></attribute>"
    return voc(f"{SIDES}<difficult>0</difficult><attributes>{added}</attributes>")


def label_studio(*results):
    return "a.json", [exports.task("a", *results)]


def only_annotation(folder, name, content):
    exports.write_images(folder)
    write(folder / name, content)
    (annotation,) = read_labels(folder / name)[0].annotations
    return annotation


TURNED = exports.rectangle_region([(135, 70), (235, 120)], "gate", rotation=DEGREES)


TURNED_BOXES = [
    coco(attributes={"occluded": False, "rotation": DEGREES}),
    labelme("rotation", direction=np.radians(DEGREES), difficult=False),
    labelme("quadrilateral"),
    cvat_voc("rotation", DEGREES),
    voc(
        "<robndbox><cx>160</cx><cy>120</cy><w>100</w><h>50</h>"
        f"<angle>{np.radians(DEGREES)}</angle></robndbox>"
    ),
    label_studio(TURNED),
]


@pytest.mark.parametrize("file", TURNED_BOXES)
def test_a_turned_box_is_what_the_labeller_saw(tmp_path, file):
    found = only_annotation(tmp_path, *file)
    assert found.box == pytest.approx((105, 70, 110, 100)) and not found.crowd
    assert (found.mask((240, 320)) != mask_of(CORNERS)).sum() < 20


FLAGGED_SHAPES = [
    coco(ignore=1),
    coco(attributes={"occluded": False, "Difficult": "true"}),
    labelme(difficult=True),
    labelme(difficult=False, flags={"difficult": True}),
    labelme(flags={"ignore": True}),
    voc(f"{SIDES}<difficult>1</difficult>"),
    cvat_voc("ignore", True),
    label_studio(TURNED | {"id": "x"}, {"id": "x", "value": {"choices": ["Difficult"]}}),
]


@pytest.mark.parametrize("file", FLAGGED_SHAPES)
def test_a_flagged_shape_counts_neither_way(tmp_path, file):
    found = only_annotation(tmp_path, *file)
    assert found.crowd and found.label == "gate"


@pytest.mark.parametrize("by_cvat", [True, False])
def test_cvat_s_masks_are_objects_and_true_crowds_are_not(tmp_path, by_cvat):
    exports.write_images(tmp_path)
    document = exports.coco_document(["a"], lambda points: drawn.runs(mask_of(points)), crowd=1)
    document["annotations"][1].update(iscrowd=0, segmentation=[])
    for entry in document["annotations"] if by_cvat else ():
        entry["attributes"] = {"occluded": False}
    write(tmp_path / "instances_Train.json", document)
    assert [a.crowd for a in read_labels(tmp_path)[0].annotations] == [not by_cvat, False]


@pytest.mark.parametrize(
    "ends",
    [
        ["17"],
        ["1"],
        ["0.87 1", "0.5 12"],
        ["0.4 0.2 2"],
        ["0.4 0.2 2.000 0 0 0 0.6 0.3 1 7", "0.4 0.2 1 0 0 0 0.6 0.3 1 8"],
        ["0.4 0.2 0.6 0.3 0.5 0.15"],
        ["0.4 0.2 0.9 0.6 0.3 0.8 0.5 0.15 0.7"],
    ],
)
def test_a_yolo_box_with_a_track_id_or_keypoints_is_the_box(tmp_path, ends):
    exports.write_images(tmp_path)
    write(tmp_path / "a.txt", "".join(f"0 0.5 0.25 0.25 0.5 {end}\n" for end in ends))
    found = read_labels(tmp_path / "a.txt")[0].annotations
    assert [(a.box, a.segmentation) for a in found] == [((120, 0, 80, 120), None)] * len(ends)


@pytest.mark.parametrize("points", [CORNERS, ARCH, [(9, 9), (99, 9), (320, 240)], FRAME])
@pytest.mark.parametrize("end", ["", " 5"])
def test_a_yolo_polygon_stays_one(tmp_path, points, end):
    row = next(exports.yolo_rows([(0, points)], as_boxes=False)).strip() + end
    assert only_annotation(tmp_path, "a.txt", row).box == pytest.approx(exports.box_of(points))


def flat_set(folder):
    """Images 0 to 6 in one folder, with YOLO labels for all but image 2."""
    document = drawn.write_set(folder, 7)
    (folder / "annotations.json").unlink()
    for number in 0, 1, 3, 4, 5, 6:
        write(folder / "labels" / f"{number}.txt", "0 0.5 0.5 0.5 0.5")
    return document


def stems(images):
    return "".join(sorted(image.path.stem for image in images))


@pytest.mark.parametrize("start", ["./", "", "/content/set/", "C:\\set\\"])
@pytest.mark.parametrize("named", ["", "data.yaml"])
def test_only_the_listed_images_are_read(tmp_path, named, start):
    flat_set(tmp_path)
    for name, numbers in {"a.txt": "012", "b.txt": "3", "c.txt": "45"}.items():
        write(tmp_path / name, "".join(f"{start}images/{n}.png\n" for n in numbers))
    write(tmp_path / "data.yaml", "train: [a.txt]\nval: b.txt\ntest: c.txt\nnames: [gate]")
    assert stems(read_labels(tmp_path / named)) == "012345"
    assert stems(read_training_set([tmp_path / named]).images) == "0123"
    tests = read_labels(tmp_path / "c.txt")
    assert stems(tests) == "45" and tests[0].annotations[0].label == "gate"
    (tmp_path / "a.txt").unlink()
    with pytest.raises(InputError, match=r"names a\.txt as `train`, which does not exist"):
        read_labels(tmp_path / named)


def test_test_images_are_known_by_a_list_or_by_their_label_file(tmp_path):
    document = flat_set(tmp_path)
    write(tmp_path / "ImageSets" / "Main" / "Train.txt", "0\n1\n2\n3\n4\n")
    write(tmp_path / "ImageSets" / "Main" / "Test.txt", "5\n6\n")
    assert stems(read_training_set([tmp_path]).images) == "01234"
    shutil.rmtree(tmp_path / "ImageSets")
    for name, part in {"train": np.s_[:3], "test": np.s_[3:]}.items():
        own = {key: document[key][part] for key in ("images", "annotations")}
        write(tmp_path / f"instances_{name}.json", document | own)
    assert stems(read_training_set([tmp_path]).images) == "012"


def test_label_studio_gives_only_finished_work_and_of_that_the_latest(tmp_path):
    exports.write_images(tmp_path)
    oval = exports.region("ellipse", x=50, y=50, radiusX=25, radiusY=10, rotation=90) | {"id": "x"}
    tasks = [exports.task(name, TURNED) for name in exports.SCENES]
    later = {"updated_at": "2025", "result": [oval, {"id": "x", "value": {"labels": ["hoop"]}}]}
    tasks[0]["annotations"].insert(0, later)
    tasks[1]["annotations"][0]["was_cancelled"] = True
    tasks[2].update(annotations=[], predictions=[{"result": [TURNED]}])
    write(tmp_path / "export.json", tasks)
    (image,) = read_labels(tmp_path)
    assert [a.label for a in image.annotations] == ["hoop"]
    assert image.annotations[0].box == pytest.approx((136, 40, 48, 160))


def test_label_studio_s_keypoints_are_parts(tmp_path):
    exports.write_images(tmp_path)
    write(tmp_path / "export.json", [exports.task("a", exports.keypoint_region(80, 60, "hinge"))])
    assert read_keypoints(tmp_path)[0].points == [("hinge", 80, 60, False)]


def test_a_shape_of_unknown_type_among_keypoints_is_refused(tmp_path):
    exports.write_images(tmp_path)
    shapes = [exports.shape(kind, [[9, 9]]) for kind in ("point", "Point")]
    write(tmp_path / "a.json", exports.labelme_document("a", shapes))
    with pytest.raises(InputError, match="shape 2 is of the unknown type"):
        read_keypoints(tmp_path)


@pytest.mark.parametrize("name", ["train/_annotations.csv", "labelmap.txt"])
def test_an_export_that_is_not_read_does_not_pass_for_plain_images(tmp_path, name):
    exports.write_images(tmp_path / "train")
    write(tmp_path / name, "gate")
    with pytest.raises(InputError, match="export the set as COCO") as raised:
        read_labels(tmp_path)
    assert not isinstance(raised.value, NoLabels)


@pytest.mark.parametrize("resize", ["Stretch", "Fit (black edges)"])
def test_stretched_images_are_learned_in_the_proportions_of_cameras(tmp_path, resize):
    document = drawn.write_set(tmp_path / "train", 8)
    x, y, width, height = document["annotations"][0]["bbox"]
    document["annotations"][0]["segmentation"] = [[x, y, x + width, y, x, y + height]]
    write(tmp_path / "train" / "annotations.json", document)
    write(tmp_path / "README.roboflow.txt", f"* Resize to 320x240 ({resize})\n")
    data, stretched = read_training_set([tmp_path / "train"]), resize == "Stretch"
    assert ("were stretched" in " ".join(data.notes)) == stretched
    shapes = {round(image.shape[1] / image.shape[0], 2) for image in data.images}
    assert shapes == ({1.78, 1.33, 0.75, 0.56} if stretched else {1.33})
    for image, plain in zip(data.images, read_labels(tmp_path / "train"), strict=True):
        assert image.read().shape[:2] == image.shape
        (found,), (original,) = image.annotations, plain.annotations
        shares = np.divide(found.box, image.shape[::-1] * 2)
        assert shares == pytest.approx(np.divide(original.box, (320, 240) * 2))
        mask = cv2.resize(np.ascontiguousarray(found.mask(image.shape)), (320, 240))
        assert (mask != original.mask((240, 320))).sum() < 0.1 * mask.sum()


def test_each_label_gets_a_set_in_which_the_others_are_clutter(tmp_path):
    exports.coco(tmp_path / "set")
    exports.labelme(tmp_path / "site")
    (tmp_path / "site" / "a.json").write_text(json.dumps(exports.labelme_document("a", [])))
    sets = read_training_sets(
        [tmp_path / "set"], ["Échelle", "gate"], [tmp_path / "site"], min_images=1
    )
    assert [(one.label, one.n_objects) for one in sets] == [("échelle", 1), ("gate", 3)]
    assert not any(i.path == tmp_path / "site" / "café 2.jpg" for one in sets for i in one.images)
    flat_set(tmp_path / "nameless")
    with pytest.raises(InputError, match="names no class"):
        read_training_sets([tmp_path / "nameless"], ["gate", "post"])


def test_backgrounds_with_nameless_labels_are_not_clutter(tmp_path):
    flat_set(tmp_path)
    assert stems(read_training_set([], "gate", [tmp_path]).images) == "2"
