"""`wiry train --label a --label b`, and the file of several models that it writes."""

import json

import cv2
import numpy as np
import pytest
import trimesh

from test import drawn
from test.drawn import hoop_image
from test.evaluation.samples import figures, refusal, wiry
from test.stored.samples import model_of
from test.training.thesis.conftest import QUICK
from wiry_detector import Detector
from wiry_detector.errors import InputError
from wiry_detector.methods.model_file import load_model, write_models
from wiry_detector.training.base import TrainingInputs
from wiry_detector.training.presets import create_trainer, load_preset

LABELS = ["trestle", "hoop"]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """A set of trestles and hoops, with the model.npz of both."""
    folder = tmp_path_factory.mktemp("both")
    document = drawn.write_set(folder, 10)
    document["categories"].append({"id": 2, "name": "hoop"})
    for n in range(10, 20):
        image, mask, box = hoop_image(n)
        cv2.imwrite(str(folder / "images" / f"{n}.png"), image)
        document["images"].append({"id": n, "file_name": f"images/{n}.png"})
        entry = {"id": n, "image_id": n, "category_id": 2, "bbox": box}
        document["annotations"].append(entry | {"segmentation": drawn.runs(mask)})
    (folder / "annotations.json").write_text(json.dumps(document))
    (folder / "quick.yaml").write_text(f"{{preset: edge_probes, {QUICK}}}")
    options = "--label", "trestle", "--label", "hoop", "--preset", folder / "quick.yaml"
    done = wiry("train", folder, *options, "-o", folder / "model.npz")
    assert done.exit_code == 0, done.output
    return folder


@pytest.mark.parametrize(
    ("label", "draw"), [("trestle", drawn.trestle_image), ("hoop", hoop_image)]
)
def test_both_labels_are_learned(both, label, draw):
    detector, hits = Detector.load(both / "model.npz", heights=(120, 150), min_score=0.2), 0
    assert detector.labels == LABELS
    for image, _, box in map(draw, range(100, 110)):
        found = detector.detect(image)
        hits += any(one.label == label and drawn.overlap(one.box, box) > 0.5 for one in found)
    assert hits >= 6


def test_each_class_is_evaluated_and_inspected(both, tmp_path):
    model = both / "model.npz"
    result = figures(both, "-m", model, "--heights", 120, 150, "--report", tmp_path / "r.html")
    assert [(one["label"], one["objects"]) for one in result["by_class"]] == [
        (label, 10) for label in LABELS
    ]
    assert "trestle, hoop" in wiry("inspect", model).stdout
    assert json.loads(wiry("inspect", model, "--label", "Hoop", "--json").stdout)["label"] == "hoop"
    options = "--heights", 120, 150, "--min-score", 0.2, "-o", tmp_path / "a.png", "--json"
    seen = wiry("inspect", model, both / "images" / "12.png", *options)
    assert json.loads(seen.stdout)["label"] == "hoop"
    assert "only: trestle, hoop" in refusal("inspect", model, "--label", "gate")


def test_a_mesh_belongs_to_the_label_that_names_it(both, tmp_path):
    trainer = create_trainer(load_preset("edge_probes"))
    for name in "post.stl", "other.stl":
        trimesh.creation.box((1, 4, 1)).export(tmp_path / name)
    hoops, posts = trainer.prepare_each(
        TrainingInputs([both, tmp_path / "post.stl"]), ["hoop", "Post"]
    )
    assert (hoops.label, hoops.assets, hoops.training_set.n_objects) == ("hoop", {}, 10)
    assert (posts.label, posts.training_set.n_objects) == ("Post", 0) and posts.assets
    with pytest.raises(InputError, match=r"other\.stl: could be any of hoop, post"):
        trainer.prepare_each(TrainingInputs([both, tmp_path / "other.stl"]), ["hoop", "post"])


def test_the_default_preset_learns_every_class_of_the_labels_in_one_model(both, tmp_path):
    (tmp_path / "quick.yaml").write_text(drawn.QUICK_PRESET)
    done = wiry("train", both, "--preset", tmp_path / "quick.yaml", "-o", tmp_path / "site.npz")
    assert done.exit_code == 0, done.output
    model = load_model(tmp_path / "site.npz")
    assert (model.label, model.labels) == ("site", ("hoop", "trestle"))
    detector = Detector([model])
    for label, draw in (("trestle", drawn.trestle_image), ("hoop", hoop_image)):
        found = [[d.label for d in detector.detect(draw(seed)[0])] for seed in range(100, 110)]
        assert found.count([label]) >= 8
    assert wiry("inspect", tmp_path / "site.npz", "--label", "hoop").exit_code == 0


def test_a_set_that_lacks_a_class_does_not_make_clutter_of_it(both, tmp_path):
    drawn.write_set(tmp_path, 4)
    (data,) = create_trainer(load_preset()).prepare_each(TrainingInputs([both, tmp_path]), [])
    lacking = {i.path.parents[1].name: i.unlabelled for i in data.training_set.images}
    assert lacking == {both.name: set(), tmp_path.name: {"hoop"}}


def test_a_rare_class_is_refused_or_else_never_held_out_whole(both, tmp_path):
    document = json.loads((both / "annotations.json").read_text())
    for image in document["images"]:
        image["file_name"] = str(both / image["file_name"])
    for kept in (11, 12):
        rare = document | {"annotations": document["annotations"][:kept]}
        (tmp_path / f"{kept}.json").write_text(json.dumps(rare))
    cause = refusal("train", tmp_path / "11.json", "-o", tmp_path / "m.npz")
    assert "needs 2 images with a hoop, and has 1" in cause
    data = create_trainer(load_preset()).prepare(TrainingInputs([tmp_path / "12.json"]))
    for seed in range(25):
        train, held_out = data.training_set.split(0.5, np.random.default_rng(seed))
        assert any(one.label == "hoop" for image in train for one in image.objects)
        assert not {image.path for image in train} & {image.path for image in held_out}


def test_unlabelled_inputs_need_a_folder_for_each_label(tmp_path):
    options = "--preset", "constellation", "--label", "car", "--label", "van"
    assert "--label van" in refusal("train", tmp_path / "car", *options, "-o", tmp_path / "m.npz")


@pytest.mark.parametrize("models", [[], 3, [{}], None])
def test_a_damaged_list_of_models_is_refused(tmp_path, models):
    write_models([load_model(model_of("edge_probes"))] * 2, path := tmp_path / "m.npz")
    arrays = dict(np.load(path))
    header = json.loads(arrays["header"].tobytes())
    header["models"] = header["models"] * 2 if models is None else models
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(InputError, match="damaged"):
        Detector.load(path)
