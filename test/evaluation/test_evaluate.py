import json
import re
import shutil
import subprocess
import sys

import cv2
import pytest

from test.checkout import ROOT
from test.evaluation.reference import reference_figures
from test.evaluation.samples import figures, ladder, refusal, wiry, write_variant

RIGHT = {"images": 5, "objects": 2, "recall": 0.5, "precision": 0.5, "false_boxes": 0.2}


def has(result, **expected):
    return {name: result.get(name) for name in expected} == expected


def drop_masks(document):
    for annotation in document["annotations"]:
        del annotation["segmentation"]


def drop_objects(document):
    document["annotations"] = document["categories"] = []


def add_stool(document):
    """The falsely boxed ladder becomes an object of another class."""
    document["categories"].append({"id": 2, "name": "stool"})
    document["annotations"].append(
        {**document["annotations"][0], "id": 9, "image_id": 3, "category_id": 2}
    )


def test_the_real_command_prints_only_json_and_gates_on_it(ladders):
    command = [sys.executable, "-m", "wiry_detector.cli.main", "evaluate", ladders, "-m", "ladder"]
    limits = ["--fail-under", "recall=0.5", "--fail-over", "false_boxes=0.1"]
    done = subprocess.run([*command, "--json", *limits], cwd=ROOT, capture_output=True, text=True)
    assert has(json.loads(done.stdout), **RIGHT, failed=["false_boxes at most 0.1"], partial=False)
    assert done.returncode == 3
    assert done.stderr == "wiry: ladder: needs false_boxes at most 0.1, and has 0.200\n"


@pytest.mark.parametrize("edit", [len, drop_masks, drop_objects])
def test_it_equals_pycocotools_on_what_detect_writes(ladders, relabel, tmp_path, edit):
    relabel(edit)
    found = tmp_path / "found.json"
    wiry("detect", ladders / "images", "-m", "ladder", "--min-score", 0.02, "-o", found)
    expected = reference_figures(ladders / "annotations.json", found)
    assert has(figures(ladders, "-m", "ladder"), **expected)


def test_yolo_labels_give_the_same_boxes(ladders):
    x, y, width, height = ladder()[1].box
    line = f"0 {(x + width / 2) / 640} {(y + height / 2) / 480} {width / 640} {height / 480}\n"
    for unwanted in ("annotations.json", "images/crowd.bmp"):
        (ladders / unwanted).unlink()
    (ladders / "labels").mkdir()
    for name, text in {"found": line, "missed": line, "false": "", "empty": ""}.items():
        (ladders / "labels" / f"{name}.txt").write_text(text)
    result = figures(ladders, "-m", "ladder")
    assert has(result, images=4, recall=0.5, false_boxes=0.25, outline_f=None)


def test_labels_may_lie_apart_from_their_images(ladders, tmp_path):
    labels = shutil.move(ladders / "annotations.json", tmp_path / "truth.json")
    assert has(figures(ladders, "-m", "ladder", "--labels", labels), **RIGHT)


def test_a_model_is_judged_on_its_own_class_or_those_named(ladders, relabel):
    relabel(add_stool)
    result = figures(ladders, "-m", "ladder")
    assert has(result, **RIGHT, classes=["ladder"]) and "clutter: stool" in str(result["notes"])
    both = figures(ladders, "-m", "ladder", "--label", "LADDER", "--label", "stool")
    assert has(both, objects=3, recall=0.667, false_boxes=0, classes=["ladder", "stool"])
    assert "only: ladder, stool" in refusal("evaluate", ladders, "-m", "ladder", "--label", "stol")


def test_a_model_of_another_name_takes_a_lone_class_and_never_guesses(ladders, relabel, tmp_path):
    model = write_variant(tmp_path / "steps.npz", label="steps")
    result = figures(ladders, "-m", model)
    assert has(result, **RIGHT) and "only class, 'ladder'" in str(result["notes"])
    assert has(figures(ladders, "-m", model, "--label", "steps"), objects=0, false_boxes=0.6)
    relabel(add_stool)
    assert re.search("--label.*ladder, stool", refusal("evaluate", ladders, "-m", model))


def test_masks_that_are_all_flagged_as_crowds_are_objects(ladders, relabel):
    relabel(lambda document: [one.update(iscrowd=1) for one in document["annotations"]])
    result = figures(ladders, "-m", "ladder")
    assert has(result, objects=3, recall=0.667) and "CVAT" in str(result["notes"])


def test_two_models_stand_side_by_side_and_each_must_meet_the_limits(ladders, tmp_path):
    blind = write_variant(tmp_path / "blind.npz", blind=True)
    both = ladders, "-m", "ladder", "-m", blind, "--fail-under", "recall=0.4"
    first, second = figures(*both, status=3)
    assert first == figures(ladders, "-m", "ladder")
    assert has(second, model=str(blind), ap50=0, false_boxes=0, failed=["recall at least 0.4"])
    assert [(one["image"], one["lost"]) for one in second["comparison"]["images"]] == [
        ("images/found.bmp", ["ladder"]),
        ("images/false.bmp", []),
    ]
    assert re.search(r"^recall +0\.500 +0\.000 ", wiry("evaluate", *both).stdout, re.MULTILINE)


def test_the_threshold_moves_recall_but_not_ap(ladders):
    usual, strict = (figures(ladders, "-m", "ladder", "--min-score", s) for s in (0.5, 1))
    assert has(strict, recall=0, false_boxes=0, outline_recall=0, ap50=usual["ap50"])
    assert usual["ap50"] > 0 and usual["outline_recall"] == 0.5


def test_a_limit_on_what_was_not_measured_fails(ladders, relabel):
    relabel(drop_objects)
    for limit in (("--fail-under", "outline_f=0"), ("--fail-over", "ap50=1")):
        done = wiry("evaluate", ladders, "-m", "ladder", *limit)
        assert done.exit_code == 3 and "cannot measure it" in done.stderr


@pytest.mark.parametrize("limit", ["ap50", "ap50=nan", "ap50=0,9", "map=0.9", "0.9"])
def test_a_bad_limit_is_refused_before_any_work(limit):
    assert limit in refusal("evaluate", "nowhere", "-m", "ladder", "--fail-under", limit)


def test_images_without_labels_give_counts(ladders):
    (ladders / "annotations.json").unlink()
    result = figures(ladders, "-m", "ladder")
    assert has(result, frames=5, detections=3, frames_with_detections=0.6, recall=None)
    assert "no labels" in str(result["notes"])
    assert has(figures(ladders / "images" / "found.bmp", "-m", "ladder"), detections=1)


def test_a_models_own_guesses_as_labels_are_pointed_out(ladders, tmp_path):
    wiry("detect", ladders / "images", "-m", "ladder", "-o", tmp_path / "found.json")
    result = figures(tmp_path / "found.json", "-m", "ladder")
    assert has(result, ap=1, mask_iou=1) and "a model's score: 3" in str(result["notes"])


def test_a_cut_off_image_makes_the_result_partial(ladders, tmp_path):
    bad = ladders / "images" / "missed.bmp"
    bad.write_bytes(cv2.imencode(".jpg", ladder()[0])[1][:9000])
    result = figures(ladders, "-m", "ladder", "--report", tmp_path / "r.html", status=1)
    assert has(result, images=4, recall=1, partial=True) and str(bad) in result["faults"][0]
    assert "Partial result" in (tmp_path / "r.html").read_text()


def test_bad_input_is_named_and_changes_no_file(ladders, tmp_path):
    labels, report = ladders / "annotations.json", tmp_path / "r.html"
    before, command = labels.read_bytes(), ("evaluate", "-m", "ladder", "--report")
    report.write_text("someone's page")
    assert "never replaced" in refusal(*command, report, ladders)
    report.unlink()
    for _ in range(2):
        figures(ladders, "-m", "ladder", "--report", report)
    earlier = report.read_bytes()
    assert ".html" in refusal(*command, labels, ladders)
    assert "no such file" in refusal(*command, report, tmp_path / "gone")
    assert "cannot be written" in refusal(*command, labels / "r.html", ladders)
    (ladders / "images" / "found.bmp").unlink()
    assert "found.bmp" in refusal(*command, report, ladders)
    assert labels.read_bytes() == before
    labels.write_bytes(before[:100])
    assert str(labels) in refusal(*command, report, ladders)
    assert report.read_bytes() == earlier and len(list(tmp_path.iterdir())) == 2
