import json

import cv2
import numpy as np
import pytest
import trimesh

from test import drawn
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.datasets.training_set import read_training_set


@pytest.fixture(scope="module")
def things(tmp_path_factory):
    """A folder with the drawn trestle as a mesh and as a cut-out, and with backgrounds."""
    folder = tmp_path_factory.mktemp("things")
    bars = [((side * 8, 135, 0), (side * 36, 0, 0)) for side in (-1, 1)]
    for share in (0, 0.35, 0.7):
        bars.append([(side * (8 + 28 * share), 135 * (1 - share), 0) for side in (-1, 1)])
    tubes = [trimesh.creation.cylinder(2.5, segment=bar, sections=6) for bar in bars]
    trimesh.util.concatenate(tubes).export(folder / "trestle.stl")
    image, mask, _ = drawn.trestle_image(0)
    cv2.imwrite(str(folder / "trestle.png"), np.dstack([image, mask * 255]))
    (folder / "rooms").mkdir()
    for number in range(8):
        room = drawn.clutter(np.random.default_rng(number))
        cv2.imwrite(str(folder / "rooms" / f"{number}.png"), room)
    return folder


@pytest.mark.parametrize("shape", ["trestle.stl", "trestle.png"])
def test_synth_writes_a_set_whose_masks_fill_their_boxes(things, wiry, tmp_path, shape):
    options = "--backgrounds", things / "rooms", "--count", 12, "--label", "A-frame"
    done = wiry("synth", things / shape, *options, "-o", tmp_path / "set")
    assert done.returncode == 0, done.stderr
    images = read_labels(tmp_path / "set")
    objects = [(image, a) for image in images for a in image.annotations if not a.crowd]
    assert len(images) == 12 and len(objects) >= 8 and {a.label for _, a in objects} == {"A-frame"}
    extents = [cv2.boundingRect(np.ascontiguousarray(a.mask(image.shape))) for image, a in objects]
    fits = [drawn.overlap(box, a.box) for box, (_, a) in zip(extents, objects, strict=True)]
    assert np.median(fits) > 0.9


def test_the_faults_of_meshes_and_labels_are_listed_together(things, wiry, tmp_path):
    document = drawn.write_set(tmp_path / "set", 3)
    document["annotations"][0]["bbox"] = [900, 900, 10, 10]
    (tmp_path / "set" / "annotations.json").write_text(json.dumps(document))
    (tmp_path / "set" / "images" / "2.png").unlink()
    (tmp_path / "empty.obj").touch()
    inputs = tmp_path / "empty.obj", tmp_path / "gone.ply", tmp_path / "set"
    done = wiry("train", *inputs, "-o", tmp_path / "m.npz")
    assert done.returncode == 1 and not (tmp_path / "m.npz").exists()
    assert all(name in done.stderr for name in ("empty.obj", "gone.ply", "outside", "2.png"))


def test_backgrounds_whose_labels_mark_the_object_are_left_out(things, tmp_path):
    drawn.write_set(tmp_path, 3)
    own, other = (
        read_training_set([], n, [tmp_path, things / "rooms"]) for n in ("Trestle", "cart")
    )
    assert (len(own.images), len(other.images)) == (8, 11)
    assert any("(trestle) is learned as not the object" in note for note in other.notes)


def test_a_mesh_needs_backgrounds(things, wiry, tmp_path):
    done = wiry("train", things / "trestle.stl", "-o", tmp_path / "m.npz")
    assert done.returncode == 1 and "needs --backgrounds" in done.stderr
