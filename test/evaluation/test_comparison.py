"""What is taken for what, and where two models differ, with scripted boxes."""

import re

import pytest

from test.evaluation.samples import labelled_places, scripted, two_scripted_models
from wiry_detector.errors import InputError
from wiry_detector.evaluation import comparison
from wiry_detector.evaluation.classes import choose_classes
from wiry_detector.evaluation.text import describe


def cells(entry):
    return {(one["labelled"], one["detected"]): one["count"] for one in entry["confusion"]}


def test_the_matrix_accounts_for_every_object_and_false_box():
    names = "Seat", "seat", "seat", "SEAT", "table", "sofa", "sofa", None
    boxes = "seat", "table", "cart", None, "table", "seat", "cart", "table"
    result = scripted({"a.png": names}, {"mine": (("seat", "table", "cart"), [boxes])})
    entry = result.as_data()
    assert cells(entry) == {
        ("seat", "seat"): 1,
        ("seat", "table"): 1,
        ("seat", "cart"): 1,
        ("seat", None): 1,
        ("table", "table"): 1,
        ("sofa", "seat"): 1,
        (None, "table"): 1,
    }
    by_class = [(one["objects"], one["recall"], one["false_boxes"]) for one in entry["by_class"]]
    assert by_class == [(4, 0.25, 1), (1, 1, 2)]
    assert re.search(r"^sofa +1 +0 +- +-$", describe(result), re.MULTILINE)
    causes = {tile.detail for tile in result.evaluators[0].galleries.misses.tiles}
    assert "Taken for cart, score 0.88" in causes


def test_a_model_of_one_class_has_one_column_for_the_classes_that_it_pools():
    images, boxes = {"a.png": ("chair", "stool", "stool", "sofa")}, ["seat", "seat", None, "seat"]
    result = scripted(images, {"mine": (("seat",), [boxes])}, wanted=["chair", "stool"])
    expected = ("chair", "seat"), ("stool", "seat"), ("stool", None), ("sofa", "seat")
    assert cells(result.as_data()) == dict.fromkeys(expected, 1)
    matrix = result.evaluators[0].confusion
    assert [matrix.is_right(row, "seat") for row in matrix.rows] == [True, True, False, False]


def test_a_new_class_has_its_own_figures_and_hides_no_loss_in_the_old_ones():
    result = two_scripted_models("gate")
    old, new = result.as_data()
    assert "comparison" not in old and (old["recall"], new["recall"]) == (0.75, 0.833)
    own = new["comparison"]
    assert (own["against"], own["classes"], own["compared"]) == ("old", ["seat", "table"], 4)
    counts = dict.fromkeys(("worse", "better", "different", "gained", "lost", "removed"), 1)
    assert own.items() >= (counts | {"added": 1}).items()
    assert [(one["image"], one["verdict"]) for one in own["images"]] == [
        ("lost.png", "worse"),
        ("gained.png", "better"),
        ("moved.png", "different"),
    ]
    text = describe(result)
    assert "worse in lost.png: lost: seat\n" in text and "compare them class by class" in text
    assert re.search(r"^seat +old +3 .*\n +new +3 .*\ntable", text, re.MULTILINE)
    assert re.search(r"^gate +new +2 +0\.835 ", text, re.MULTILINE)


def test_names_cannot_steer_the_terminal():
    text = describe(two_scripted_models("a\x1b[2J\nb\u202e\udc80梯"))
    assert r"a\x1b[2J\nb\u202e\udc80梯" in text and text.replace("\n", "").isprintable()


def test_with_no_labels_the_boxes_are_compared_and_the_list_is_bounded(monkeypatch):
    monkeypatch.setattr(comparison, "MOST_IMAGES", 2)
    old = ("seat", "table"), [["seat", "table"]] * 4
    boxes = [["seat", "table", "gate"], ["seat"], ["table", "seat"], ["seat", "table", "seat"]]
    result = scripted(dict.fromkeys("abcd"), {"old": old, "new": ((*old[0], "gate"), boxes)})
    own = result.as_data()[1]["comparison"]
    assert (own["different"], own["worse"], own["added"], own["removed"]) == (3, 0, 3, 3)
    assert [one["image"] for one in own["images"]] == ["c", "b"]
    assert "differ in 3 of 4 images" in describe(result)


def test_a_class_that_only_one_model_has_may_be_asked_for():
    models, labels = [("seat", "cart"), ("seat", "cart", "gate")], labelled_places("seat", "gate")
    chosen = choose_classes([labels], models, ["seat", "gate"], "set", [])
    assert chosen == [["seat"], ["seat", "gate"]]
    with pytest.raises(InputError, match=r"one model has no class 'gate'.*without it"):
        choose_classes([labelled_places("gate")], models, [], "set", [])
