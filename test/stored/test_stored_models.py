import json
from dataclasses import replace

import numpy as np
import pytest

from test.stored.samples import LEARNED, SAMPLE_OF, STORED, expected_of, image_of, model_of
from wiry_detector import Detector
from wiry_detector.errors import InputError
from wiry_detector.methods.model_file import load_model, write_model
from wiry_detector.util.resources import resource


def contents(path):
    arrays = dict(np.load(path))
    return json.loads(arrays.pop("header").tobytes()), arrays


def test_every_preset_has_one():
    assert {path.stem for path in resource("config", "presets").glob("*.yaml")} == {*SAMPLE_OF}


@pytest.mark.parametrize("preset", STORED)
def test_it_finds_what_it_found(preset):
    found, expected = Detector.load(model_of(preset)).detect(image_of(preset)), expected_of(preset)
    assert expected and len(found) == len(expected)
    for one in expected:
        # Other processors and versions of OpenCV round differently.
        assert any(
            other.label == one["label"]
            and other.score == pytest.approx(one["score"], abs=0.03)
            and other.box == pytest.approx(one["box"], abs=2)
            for other in found
        )


@pytest.mark.parametrize("preset", STORED)
def test_it_opens_whole(tmp_path, preset):
    write_model(load_model(model_of(preset)), tmp_path / "copy.npz")
    assert contents(model_of(preset))[0]["version"] == (2 if preset == LEARNED else 1)
    np.testing.assert_equal(contents(tmp_path / "copy.npz"), contents(model_of(preset)))


@pytest.mark.parametrize("preset", STORED)
def test_a_newer_format_is_refused_by_name(tmp_path, preset):
    header, arrays = contents(model_of(preset))
    newer = np.frombuffer(json.dumps(header | {"version": 3}).encode(), np.uint8)
    np.savez(tmp_path / "newer.npz", header=newer, **arrays)
    with pytest.raises(
        InputError, match=r"newer\.npz: has model format 3, .* only formats up to 2; upgrade"
    ):
        load_model(tmp_path / "newer.npz")


def test_models_of_every_method_find_together_what_each_finds_alone():
    models = [replace(load_model(model_of(preset)), label=preset) for preset in STORED]
    together = Detector(models, threads=2)
    for preset, model in zip(STORED, models, strict=True):
        found = [(one.score, one.box) for one in together.detect(image_of(preset))]
        assert found == sorted(found, key=lambda one: -one[0])
        alone = Detector([model]).detect(image_of(preset))
        assert {(one.score, one.box) for one in alone} <= set(found)
