"""One model of several classes."""

import json

import numpy as np
import pytest

from test.evaluation.samples import SHAPE, boxed_places, figures, labelled_places, refusal, wiry
from wiry_detector import Detector
from wiry_detector.datasets.labels.annotation import EVERY_CLASS
from wiry_detector.evaluation.classes import choose_classes
from wiry_detector.evaluation.evaluator import Evaluator
from wiry_detector.evaluation.sample import Sample
from wiry_detector.methods.model_file import CLASS_NAMES


def test_a_box_is_right_only_on_its_own_class_and_unlabelled_classes_are_not_judged():
    labels = labelled_places(
        "Seat", "seat", "table", None, "seat", EVERY_CLASS, "seat", crowds=(4, 5, 6)
    )
    boxes = "seat", "table", "table", "cart", "seat", "table", "table"
    evaluator = Evaluator("indoor", Detector.load(), illustrated=True)
    evaluator.expect_classes(choose_classes([labels], [CLASS_NAMES], [], "set", [])[0])
    evaluator.add(Sample("a", np.zeros((*SHAPE, 3), np.uint8), 1, labels), boxed_places(boxes))
    seat, table = evaluator.class_figures
    assert (seat["objects"], seat["recall"], seat["false_boxes"]) == (2, 0.5, 0)
    assert (table["objects"], table["recall"], table["false_boxes"]) == (1, 1, 2)
    assert (seat["ap50"], table["ap50"]) == pytest.approx((0.505, 0.5), abs=1e-3)
    overall = {"ap50": 0.502, "recall": 0.667, "precision": 0.5, "false_boxes": 2}
    assert evaluator.figures.items() >= overall.items()
    whole, tile = evaluator.timeline.whole, evaluator.galleries.false_boxes.tiles[0]
    assert (whole.found, whole.missed, whole.false) == (2, 1, 2)
    assert (tile.headline, tile.detail) == ("Score 0.89 (table)", "IoU 1.00 with an object (seat)")


@pytest.mark.parametrize(
    ("labels", "wanted", "judged"),
    [
        (labelled_places("TABLE", "door"), [], ["table"]),
        (labelled_places("table", "cart", crowds=[1]), [], ["table"]),
        (labelled_places("table", "seat"), ["Seat", "cart"], ["seat", "cart"]),
        (labelled_places(), [], list(CLASS_NAMES)),
    ],
)
def test_which_classes_are_judged(labels, wanted, judged):
    assert choose_classes([labels], [CLASS_NAMES], wanted, "set", []) == [judged]


def test_the_commands_take_the_shipped_model_by_default(ladders, tmp_path):
    whole, alone = figures(ladders), figures(ladders, "-m", "ladder")
    for name in ("classes", "ap50", "recall", "false_boxes", "outline_f"):
        assert whole[name] == alone[name]
    assert whole["model"] == "indoor" and "labels none: seat, table" in str(whole["notes"])
    printed = wiry("evaluate", ladders, "--label", "ladder", "--label", "seat").stdout
    assert "indoor by class" in printed
    wiry("detect", ladders / "images", "-o", tmp_path / "found.json")
    written = json.loads((tmp_path / "found.json").read_text())
    names = {one["id"]: one["name"] for one in written["categories"]}
    assert tuple(names.values()) == CLASS_NAMES
    assert {names[one["category_id"]] for one in written["annotations"]} >= {"ladder", "seat"}
    assert figures(ladders, "-p", "model:=ladder") == alone


def test_a_class_of_another_name_is_never_guessed(ladders, relabel):
    relabel(lambda document: document["categories"][0].update(name="steps"))
    assert "-m CLASS --label 'steps'" in refusal("evaluate", ladders)
    assert "no class 'steps'" in refusal("evaluate", ladders, "--label", "seat", "--label", "steps")
