"""`wiry train --from`."""

import re
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from test import drawn
from test.evaluation.samples import refusal, wiry
from test.stored.samples import LEARNED, RELEASED_LADDER, model_of
from test.test_detector import summary
from wiry_detector import Detector
from wiry_detector.methods.model_file import CLASS_NAMES, load_models, shipped_model, write_model
from wiry_detector.training.learned import improvement, rehearsal
from wiry_detector.training.learned.improvement import remembered
from wiry_detector.training.validation import ClassFigures, regressions

NEW_SEEDS = range(100, 112)


def train(trestles, output, *arguments):
    return wiry("train", *arguments, "--preset", trestles / "quick.yaml", "-o", output)


def hits(model, label, draw=drawn.trestle_image):
    detector, count = Detector.load(model), 0
    for image, _, box in map(draw, NEW_SEEDS):
        found = [one.label for one in detector.detect(image) if drawn.overlap(one.box, box) > 0.5]
        count += found == [label]
    return count


def test_a_new_class_joins_those_of_the_model_which_stay_as_they_were(trestles, tmp_path):
    done = train(trestles, tmp_path / "site.npz", trestles, "--from", "indoor")
    assert done.exit_code == 0, done.output
    assert re.search(r"seat .* 100%", done.output) and re.search(r"trestle +2 .* new", done.output)
    old, _ = load_models([tmp_path / "site.npz"])
    assert old.digest == shipped_model().digest
    assert Detector.load(tmp_path / "site.npz").labels == [*CLASS_NAMES, "trestle"]
    assert hits(tmp_path / "site.npz", "trestle") >= 10


def test_a_class_learns_the_site_s_kind_and_still_finds_what_it_did(trestles, tmp_path, frame):
    drawn.write_set(labels := tmp_path / "set", 14, "Table", drawn.hoop_image)
    output = tmp_path / "site.npz"
    done = train(trestles, output, labels, "--from", "indoor")
    assert done.exit_code == 0, done.output
    assert re.search(r"table +2 +2 -> [01] ", done.output)
    assert hits("indoor", "table", drawn.hoop_image) <= 2
    assert hits(output, "table", drawn.hoop_image) >= 9
    before, after = (summary(Detector.load(one).detect(frame)) for one in ("indoor", output))
    assert [one[0] for one in before] == [one[0] for one in after] != []
    assert drawn.overlap(before[0][2], after[0][2]) > 0.9


def test_backgrounds_alone_take_a_model_s_false_boxes_away(trestles, tmp_path):
    (site := tmp_path / "site").mkdir()
    for seed in range(14):  # a signpost that passes for a trestle
        image, _, (x, y, width, height) = drawn.trestle_image(seed)
        cv2.circle(image, (x + width // 2, y + height // 2), 45, (0, 0, 255), cv2.FILLED)
        cv2.imwrite(str(site / f"{seed}.png"), image)
    options = "--from", trestles / "model.npz", "--backgrounds", site, "--label", "trestle"
    done = train(trestles, tmp_path / "site.npz", *options)
    assert done.exit_code == 0, done.output

    def false_boxes(model):
        detector = Detector.load(model)
        return sum(len(detector.detect(cv2.imread(str(path)))) for path in site.iterdir())

    assert false_boxes(tmp_path / "site.npz") < false_boxes(trestles / "model.npz") / 2
    assert hits(tmp_path / "site.npz", "trestle") >= 9


def test_a_model_that_would_forget_its_class_does_not_replace_the_old_one(
    trestles, tmp_path, monkeypatch
):
    monkeypatch.setattr(improvement, "REHEARSAL_WEIGHT", 0)
    model = shutil.copy(trestles / "model.npz", tmp_path / "model.npz")
    unlabelled = shutil.copytree(trestles / "images", tmp_path / "site")
    options = "--backgrounds", unlabelled, "--label", "trestle", "--preset", trestles / "quick.yaml"
    assert "would remember only" in refusal("train", "--from", model, *options, "-o", model)
    assert model.read_bytes() == (trestles / "model.npz").read_bytes()


def test_more_errors_or_a_lower_ap_are_worse():
    before = {"a": ClassFigures(5, 9, 2, 1, 0.8), "b": ClassFigures(5, 0, 0, 3, None)}

    def reasons(**changes):
        return " ".join(regressions(before, before | {"a": before["a"]._replace(**changes)}, {}))

    assert not reasons() and not reasons(missed=0, false_boxes=2, ap50=0.7)
    assert "rose from 6 to 7" in reasons(false_boxes=2)
    assert "a fell from 0.80 to 0.70" in reasons(ap50=0.7)


def test_a_head_splits_and_joins_without_change_and_forgetting_is_measured():
    cascade = shipped_model().cascade
    halves = list(map(rehearsal.split_head, cascade.heads))
    assert [rehearsal.join_head(*own).graph for own in halves] == [h.graph for h in cascade.heads]
    assert remembered(cascade, cascade) == dict.fromkeys(CLASS_NAMES, 1)

    def without_seats(head):
        number, parameters = head.graph.outputs[0] - 1, list(head.parameters)
        own = parameters[number]
        lowered = np.float32(np.arange(len(own.bias)) == 1) * (5 / own.step).round()
        parameters[number] = own._replace(bias=own.bias - lowered)
        return replace(head, parameters=tuple(parameters))

    shares = remembered(cascade, replace(cascade, heads=tuple(map(without_seats, cascade.heads))))
    assert shares.pop("seat") < 0.1 and set(shares.values()) == {1}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["DATA", "--from", RELEASED_LADDER], "is a cascade model, which cannot be extended"),
        (["DATA", "--from", model_of("parts")], "is a parts model, which cannot be extended"),
        (["DATA", "--from", "gone.npz"], "no such model file"),
        (["DATA", "--from", "indoor", "--preset", "parts"], "not for the parts preset"),
        (["DATA", "--from", "indoor", "--label", "gate"], "no object labelled 'gate'"),
        (["DATA", "--from", model_of(LEARNED), "--label", "a"], "--from"),
        (["--from", "indoor", "--backgrounds", "DATA"], "no DATA"),
        ([], "no DATA"),
    ],
)
def test_what_cannot_be_done_is_refused_at_once(trestles, tmp_path, arguments, cause):
    arguments = [trestles if one == "DATA" else one for one in arguments]
    assert cause in refusal("train", *arguments, "-o", tmp_path / "m.npz")


def test_a_model_without_stored_cells_is_not_improved(trestles, tmp_path):
    model = shipped_model()
    write_model(replace(model, cascade=replace(model.cascade, rehearsal=())), tmp_path / "a.npz")
    arguments = trestles, "--label", "cart", "--from", tmp_path / "a.npz"
    assert "would forget" in refusal("train", *arguments, "-o", tmp_path / "m.npz")
