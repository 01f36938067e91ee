import json
import zipfile

import numpy as np
import pytest

from test.stored.samples import RELEASED_LADDER
from wiry_detector import Detector
from wiry_detector.errors import InputError
from wiry_detector.methods.model_file import (
    CLASS_NAMES,
    load_model,
    load_models,
    model_names,
    write_model,
)
from wiry_detector.util.resources import resource


def changed_model(path, change):
    arrays = dict(np.load(RELEASED_LADDER))
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **{**arrays, "header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return path


def test_a_model_survives_writing_and_loading(tmp_path):
    write_model(load_model(RELEASED_LADDER), tmp_path / "copy.npz")
    original, copy = (dict(np.load(p)) for p in (RELEASED_LADDER, tmp_path / "copy.npz"))
    assert json.loads(copy.pop("header").tobytes()) == json.loads(original.pop("header").tobytes())
    np.testing.assert_equal(copy, original)


def test_shipped_models_are_small_and_have_cards():
    models = list(resource("models").glob("*.npz"))
    assert models
    for model in models:
        assert model.stat().st_size <= 2_000_000 and model.with_suffix(".md").is_file()


def test_each_class_of_the_default_model_is_a_model_and_all_are_read_once():
    assert tuple(Detector.load().labels) == CLASS_NAMES
    models = Detector.load([*CLASS_NAMES, "ladder"]).models
    assert [(model.label, *model.labels) for model in models] == [(n, n) for n in CLASS_NAMES]
    assert len({id(model.cascade) for model in models}) == 1


def test_paths_expand_and_a_missing_one_is_given_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    write_model(load_model(RELEASED_LADDER), tmp_path / "mine.npz")
    assert Detector.load(["~/mine.npz", "mine.npz"]).labels == ["ladder"] * 2
    with pytest.raises(InputError, match=f"{tmp_path}/gone.npz: no such model.*ladder"):
        load_model("gone.npz")


def poke(name, value, at=0):
    return lambda _, arrays: arrays[name].reshape(-1).__setitem__(at, value)


def swap(name, change):
    return lambda _, arrays: arrays.update({name: change(arrays[name])})


def relayer(network, layer, field, value):
    return lambda header, _: header[network]["layers"][layer].__setitem__(field, value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda header, _: header.update(version=3), "format 3"),
        (lambda header, _: header.update(format="other"), "not a wiry_detector model"),
        (lambda header, _: header.update(aggregator="sorcery"), "aggregator 'sorcery'"),
        (lambda header, _: header.update(phases=[]), "phases"),
        (lambda header, _: header.update(smallest_share=0), "search limits"),
        (lambda header, _: header["calibration"].update(snap=float("nan")), "calibration"),
        (lambda _, arrays: arrays.pop("voters.leaves"), "voters.leaves"),
        (poke("phase1.probes", 34), "probe in phase1"),
        (poke("phase1.probes", -25, at=1), "probe in phase1"),
        (poke("phase0.probes", 14), "first phase"),
        (poke("voters.probes", 25, at=2), "probe in voters"),
        (poke("voters.leaves", np.nan), "votes"),
        (poke("screen.weights", np.inf), "screen weights"),
        (swap("phase0.leaves", lambda a: a[:, :8]), "shape of phase0"),
        (swap("phase0.thresholds", lambda a: a.astype(np.int64)), "number type"),
        (swap("outliner.weights", lambda a: a[:-1]), "count of outliner weights"),
        (swap("screen.weights", lambda a: a.astype(object)), "pickle"),
        (relayer("screen", 1, 1, 5), "not yet computed"),
        (relayer("screen", 1, 2, 47), "channels"),
        (relayer("screen", 0, 2, 2**24), "too large"),
        (relayer("outliner", 2, 3, 1), "channels"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, change, cause):
    path = changed_model(tmp_path / "bad.npz", change)
    with pytest.raises(InputError, match=f"^{path}: .*{cause}"):
        load_model(path)


def test_cut_off_and_scratched_files_are_refused(tmp_path):
    whole, path = RELEASED_LADDER.read_bytes(), tmp_path / "bad.npz"
    for end in np.linspace(0, 0.95 * len(whole), 12).astype(int):
        for damaged in (whole[:end], whole[:end] + b"scratch" * 9 + whole[end + 63 :]):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=f"^{path}: .*damaged"):
                load_model(path)


def test_foreign_and_huge_archives_are_refused(tmp_path):
    np.savez(tmp_path / "foreign.npz", weights=np.zeros(3))
    with pytest.raises(InputError, match="not a wiry_detector model"):
        load_model(tmp_path / "foreign.npz")
    with zipfile.ZipFile(tmp_path / "huge.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("header.npy", bytes(257 * 10**6))
    with pytest.raises(InputError, match="256 MB"):
        load_model(tmp_path / "huge.npz")


def test_commas_make_a_list_of_models_unless_a_file_has_that_name(tmp_path):
    odd = tmp_path / "a, b.npz"
    odd.touch()
    assert model_names(["ladder, seat", str(odd), "rack"]) == ["ladder", "seat", str(odd), "rack"]
    assert [one.labels for one in load_models(["rack,seat", "seat"])] == [("rack",), ("seat",)]
