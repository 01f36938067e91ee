import re
import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from test.evaluation.samples import figures, ladder, refusal, wiry, write_two_folders
from tools import bags
from wiry_detector.evaluation.metrics.presence import Roc

# Of 12 pairs, 6 are in the right order and 5 tie.
RIGHT = {"roc_area": 0.708, "equal_error_rate": 0.308, "images_found": 0.667, "false_alarms": 0.25}


def test_the_area_is_the_share_of_pairs_in_the_right_order():
    random = np.random.default_rng(0)
    shows = random.random(200) < 0.4
    scores = (random.normal(size=200) + shows).round(1)
    order = np.sign(scores[shows, None] - scores[~shows])
    assert Roc(shows, scores).area == pytest.approx((order.mean() + 1) / 2)
    false, found, levels = roc_curve(shows, scores)
    assert Roc(shows, scores).points() == list(zip(levels, found, false, strict=True))[1:]


@pytest.mark.parametrize(
    ("scores", "rate"),
    [([5, 6, 7, 8, 1, 2, 3, 4], 0), ([1, 2, 3, 4, 5, 6, 7, 8], 1), ([1] * 8, 0.5),
     ([1, 6, 7, 8, 2, 3, 4, 5], 0.25)],
)  # fmt: skip
def test_the_equal_error_rate(scores, rate):
    assert Roc([True] * 4 + [False] * 4, scores).equal_error_rate == pytest.approx(rate)


def test_two_folders_give_the_curve_and_gate_on_it(tmp_path):
    with_it, without = write_two_folders(tmp_path)
    command = with_it, "--backgrounds", without, "-m", "ladder"
    limits = "--fail-under", "roc_area=0.7", "--fail-over", "equal_error_rate=0.3"
    result = figures(*command, *limits, status=3)
    assert result.items() >= RIGHT.items() and not result["notes"]
    assert result["failed"] == ["equal_error_rate at most 0.3"]
    assert [(p["images_found"], p["false_alarms"]) for p in result["roc"]] == [
        (2 / 3, 0.25),
        (1, 1),
    ]
    text = wiry("evaluate", *command).stdout
    assert "3 images with the object and 4 without" in text
    assert re.search(r"^false_alarms +0\.250 +0\.250", text, re.MULTILINE)


def test_of_nested_folders_the_inner_counts_and_one_cannot_be_both(tmp_path):
    with_it, without = write_two_folders(tmp_path)
    for data, backgrounds in ((tmp_path, without), (with_it, tmp_path)):
        assert figures(data, "--backgrounds", backgrounds, "-m", "ladder").items() >= RIGHT.items()
    command = "evaluate", "-m", "ladder", "--backgrounds"
    assert "both" in refusal(*command, with_it, with_it)
    assert "no such" in refusal(*command, tmp_path / "gone", with_it)
    shutil.rmtree(with_it)
    assert "no images apart" in refusal(*command, without, tmp_path)


def test_labels_tell_the_kinds_apart_and_backgrounds_join_them(ladders, tmp_path):
    result = figures(ladders, "-m", "ladder")
    assert (result["images_with"], result["images_without"], result["roc_area"]) == (2, 2, 0.5)
    without = write_two_folders(tmp_path / "more")[1]
    result = figures(ladders, "--backgrounds", without, "-m", "ladder")
    assert (result["images_without"], result["false_alarms"]) == (6, 0.333)
    assert result["false_boxes"] == round(2 / 9, 3)


def test_a_bag_serves_as_backgrounds_but_not_as_their_counterpart(tmp_path):
    with_it, without = write_two_folders(tmp_path)
    image = ladder()[0]
    bag = bags.write_bag(tmp_path / "site", bags.pictures([image, *[image * 0 + 120] * 3]))
    assert figures(with_it, "--backgrounds", bag, "-m", "ladder").items() >= RIGHT.items()
    assert "needs images" in refusal("evaluate", bag, "--backgrounds", without, "-m", "ladder")
