"""Any model file is refused by name, or runs. `make test-bounds` checks every index as it does."""

import json
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from test.fuzz.damage import cases, corrupt_bytes, corrupt_document, hypothesis, st
from test.stored.samples import LEARNED, STORED, image_of, model_of
from wiry_detector import Detector
from wiry_detector.errors import InputError
from wiry_detector.methods.model_file import load_model, load_models, write_models

RESHAPINGS = [
    lambda array: array[:0],
    lambda array: array[:1],
    lambda array: array[:-1],
    lambda array: array[..., :-1],
    lambda array: array[..., None],
    lambda array: array.T,
    lambda array: array.ravel(),
    lambda array: np.asfortranarray(array),
    lambda array: np.concatenate([array, array]),
    lambda array: array.ravel()[0],
    lambda array: array.astype(array.dtype.newbyteorder(">")),
    *(lambda array, kind=kind: array.astype(kind) for kind in ("?", "i8", "f8", "c8", "U2")),
]


def outcome(path, preset):
    """Only a model that has been through the kernels gives detections."""
    try:
        models = load_models([path])
    except InputError as error:
        assert str(error).startswith(f"{path}: ")
        return "refused"
    image = image_of(preset)
    detector = Detector(models, min_score=0.0)
    detections = detector.detect(image)
    for found in detections:
        x, y, width, height = found.box
        assert (
            0 <= found.score <= 1
            and math.isfinite(sum(found.box))
            and found.label in detector.labels
        )
        assert 0 <= x <= x + width <= image.shape[1] + 1e-3
        assert 0 <= y <= y + height <= image.shape[0] + 1e-3
        assert found.mask.shape == image.shape[:2]
    return "detected" if detections else "found nothing"


def corrupt_array(data, array):
    if not array.size or data.draw(st.integers(0, 3)) == 0:
        return data.draw(st.sampled_from(RESHAPINGS))(np.atleast_1d(array))
    if array.dtype.kind == "f":
        most = np.finfo(array.dtype).max
        values = [np.nan, np.inf, most, -most, np.finfo(array.dtype).tiny, 0, -1, 999]
    else:
        limits = np.iinfo(array.dtype if array.dtype != bool else np.uint8)
        near = [int(array.min()) - 1, int(array.max()), int(array.max()) + 1, array.size, -1, 0, 1]
        values = [min(max(one, limits.min), limits.max) for one in [*near, -(2**63), 2**63]]
    corrupted = np.array(array, order="C")
    where = data.draw(st.integers(0, array.size - 1) | st.just(slice(None)))
    corrupted.reshape(-1)[where] = data.draw(st.sampled_from(values))
    return corrupted


def is_same(one, other):
    return (one.dtype, one.shape, one.tobytes()) == (other.dtype, other.shape, other.tobytes())


@pytest.mark.parametrize("preset", STORED)
def test_contents(tmp_path, preset):
    whole, outcomes = dict(np.load(model_of(preset))), Counter()
    whole_header = json.loads(whole.pop("header").tobytes()) | {"provenance": {}}

    @cases(120)
    @hypothesis.given(st.data())
    def corrupt_and_run(data):
        arrays, header = dict(whole), whole_header
        if data.draw(st.booleans()):
            header, changed = corrupt_document(data, header), "header"
        else:
            name = data.draw(st.sampled_from(sorted(arrays)))
            arrays[name] = corrupt_array(data, arrays[name])
            changed = "nothing" if is_same(arrays[name], whole[name]) else "array"
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        np.savez(tmp_path / "corrupted.npz", **arrays)
        outcomes[changed, outcome(tmp_path / "corrupted.npz", preset)] += 1

    corrupt_and_run()
    assert outcomes["header", "refused"] and outcomes["array", "refused"], outcomes
    assert outcomes["array", "detected"], outcomes


def test_headers_of_several_models(tmp_path):
    path, outcomes = tmp_path / "several.npz", Counter()
    own = (load_model(model_of(preset)) for preset in (LEARNED, "edge_probes"))
    write_models([replace(model, provenance={}) for model in own], path)
    arrays = dict(np.load(path))
    whole = json.loads(arrays.pop("header").tobytes())

    @cases(30)
    @hypothesis.given(st.data())
    def corrupt_and_run(data):
        header = json.dumps(corrupt_document(data, whole)).encode()
        np.savez(path, header=np.frombuffer(header, np.uint8), **arrays)
        outcomes[outcome(path, LEARNED)] += 1

    corrupt_and_run()
    assert outcomes["refused"] and outcomes["detected"], outcomes


def test_archives(tmp_path):
    whole, outcomes = model_of("default").read_bytes(), Counter()

    @cases(200)
    @hypothesis.given(st.data())
    def corrupt_and_run(data):
        # A zip's directory is at its end.
        at_end = corrupt_bytes(data, whole[::-1])[::-1]
        content = data.draw(st.sampled_from([at_end, corrupt_bytes(data, whole)]))
        (tmp_path / "corrupted.npz").write_bytes(content)
        outcomes[content != whole, outcome(tmp_path / "corrupted.npz", "default")] += 1

    corrupt_and_run()
    assert outcomes[True, "refused"] and outcomes[True, "detected"], outcomes
