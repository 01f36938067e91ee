from dataclasses import replace
from pkgutil import resolve_name

import pytest

from test.stored.samples import SAMPLE_OF, image_of, model_of
from wiry_detector import Detector
from wiry_detector.errors import InputError
from wiry_detector.inspection.base import PhaseTracer, inspector_for
from wiry_detector.methods.model_file import load_model
from wiry_detector.methods.registry import METHODS, method_of, method_of_header


@pytest.mark.parametrize("preset", SAMPLE_OF)
def test_a_stored_model_opens_as_the_method_that_has_its_preset(preset):
    assert callable(
        resolve_name(method_of(load_model(model_of(SAMPLE_OF[preset]))).presets[preset])
    )


@pytest.mark.parametrize(("preset", "traced"), [("default", 1), ("edge_probes", 1), ("parts", 0)])
def test_only_a_method_with_phases_traces_them(preset, traced):
    assert isinstance(inspector_for(Detector.load(model_of(preset))), PhaseTracer) == traced


def test_every_preset_belongs_to_one_method():
    presets = [preset for method in METHODS.values() for preset in method.presets]
    assert sorted(presets) == sorted(SAMPLE_OF)


def test_an_unknown_method_is_refused_by_name():
    with pytest.raises(InputError, match="needs method 'sorcery'"):
        method_of_header({"method": "sorcery"})


def test_models_of_one_label_share_no_pixel_whatever_their_methods():
    def shared_pixels(*labels):
        models = map(load_model, map(model_of, ("default", "edge_probes")))
        named = [replace(model, label=label) for model, label in zip(models, labels, strict=True)]
        found = Detector(named, min_score=0.02).detect(image_of("edge_probes"))
        return (sum(one.mask.astype(int) for one in found) > 1).sum()

    assert shared_pixels("same", "same") == 0 < shared_pixels("one", "other")
