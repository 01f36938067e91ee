"""New classes, taught with the quick preset."""

import json
import os

import numpy as np
import pytest

from test import drawn
from test.evaluation.samples import refusal
from test.training.trained import assert_finds_and_outlines
from wiry_detector import Detector
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.methods.model_file import load_model, shipped_model
from wiry_detector.training.augmentation.examples import load_example
from wiry_detector.training.base import TrainingInputs
from wiry_detector.training.examples import Examples
from wiry_detector.training.learned.scenes import FrameMaker
from wiry_detector.training.learned.teaching import calibration_examples
from wiry_detector.training.presets import create_trainer, load_preset


def test_a_trained_model_finds_and_outlines_its_object_in_new_images(trestles):
    assert_finds_and_outlines(trestles)


def test_it_shares_the_shipped_trunk_and_records_its_figures(trestles):
    model = load_model(trestles / "model.npz")
    assert model.cascade.trunk_digest == shipped_model().cascade.trunk_digest != ""
    summary = model.provenance["summary"]
    assert (summary["images"], summary["held_out_images"]) == (12, 2)
    assert summary["held_out"]["trestle"]["objects"] == 2


def test_the_seed_alone_decides_the_model(trestles, tmp_path, wiry):
    (tmp_path / "brief.yaml").write_text("{scenes: 50, head_samples: 100, look_samples: 100}")

    def train(seed, prefix=()):
        options = "--preset", tmp_path / "brief.yaml", "--seed", seed, "-o", tmp_path / "m.npz"
        assert wiry("train", trestles, *options, prefix=prefix).returncode == 0
        return (tmp_path / "m.npz").read_bytes(), load_model(tmp_path / "m.npz").digest

    one_core = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    first = train(0)
    assert train(0, one_core) == first and train(1)[1] != first[1]


@pytest.mark.parametrize("as_taken", [False, True])
def test_a_scene_s_labels_lie_on_its_objects(trestles, monkeypatch, as_taken):
    effects = "augmentation.generator.recolour", "augmentation.generator.add_clutter"
    for effect in (*effects, "learned.scenes.degrade", "learned.scenes.compress"):
        monkeypatch.setattr(f"wiry_detector.training.{effect}", lambda image, *_: image)
    maker, on_bars = FrameMaker([load_example(image) for image in read_labels(trestles)], {}), []
    for scene in (maker.make(np.random.default_rng(n), as_taken) for n in range(40)):
        dark = scene.image.max(axis=2) < 40
        labelled = np.zeros(scene.shape, bool)
        for instance in scene.instances:
            assert instance.label == "trestle"
            labelled[instance.window] |= instance.coverage > 0
            on_bars += (scene.image[instance.window].max(2) < 60)[instance.coverage > 250].tolist()
        assert (dark & ~labelled).mean() < 0.003
    assert len(on_bars) > 10_000 and np.mean(on_bars) > 0.97


def test_a_class_that_is_not_held_out_is_calibrated_on_the_images_that_show_it(trestles, tmp_path):
    drawn.write_set(tmp_path, 2, "hoop", drawn.hoop_image)
    trestle, other = map(load_example, read_labels(trestles)[:2])
    hoops = list(map(load_example, read_labels(tmp_path)))
    examples = Examples([trestle, *hoops], [other], [], None)
    assert calibration_examples(examples, {"trestle", "hoop"}) == [other, *hoops]
    assert calibration_examples(examples, {"trestle"}) == [other]


def test_small_objects_need_heights_as_training_says(trestles, tmp_path):
    def far(seed):
        image, mask, box = drawn.trestle_image(seed)
        return (
            np.pad(image, ((0, 1560), (0, 2080), (0, 0)), "edge"),
            np.pad(mask, ((0, 1560), (0, 2080))),
            box,
        )

    document = drawn.write_set(tmp_path, 2, "carts", far)
    for image in document["images"]:
        del image["width"], image["height"]
    (tmp_path / "annotations.json").write_text(json.dumps(document))
    data = create_trainer(load_preset()).prepare(TrainingInputs([tmp_path], start="indoor"))
    assert "not as 'cart'" in data.notes[-2] and "`heights` from 1" in data.notes[-1]
    detector = Detector.load(trestles / "model.npz", heights=(60, 200))
    frames = [far(seed) for seed in range(100, 103)]
    for image, _, box in frames:
        assert any(drawn.overlap(one.box, box) > 0.5 for one in detector.detect(image))


def test_a_setting_of_the_released_default_names_its_preset(trestles, tmp_path):
    (tmp_path / "old.yaml").write_text("screen_samples: 900000")
    options = "--preset", tmp_path / "old.yaml", "-o", tmp_path / "m.npz"
    assert "add the line `preset: trees`" in refusal("train", trestles, *options)
