"""The tutorials that lead to a model, followed with drawn trestles for trolleys and ladders."""

import json
import re
import shlex
from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
from typer.testing import CliRunner

from test import drawn
from test.pages import commands
from tools.bags import pictures, write_bag
from wiry_detector import Detector
from wiry_detector.cli.main import app
from wiry_detector.io.video import write_video

TRAIN, IMPROVE = "tutorials/train-a-model.md", "tutorials/improve-from-bags.md"
NEW_SEEDS = range(100, 120)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a step of a page in an empty folder. Training is brief."""
    monkeypatch.chdir(tmp_path)
    Path("quick.yaml").write_text(drawn.QUICK_PRESET)

    def run(page, heading):
        printed = ""
        for program, *words in map(shlex.split, commands(page, heading)):
            words += ["--preset", "quick.yaml"] * (words[0] == "train")
            done = CliRunner().invoke(app, words, catch_exceptions=False)
            assert program == "wiry" and done.exit_code == 0, done.output
            printed += done.output
        return printed

    return run


def rooms():
    return [drawn.clutter(np.random.default_rng(seed)) for seed in range(50, 62)]


def write_labelme(folder, name, image, box, label):
    x, y, width, height = box
    shape = {
        "label": label,
        "shape_type": "rectangle",
        "points": [[x, y], [x + width, y + height]],
    }
    Path(folder).mkdir(exist_ok=True)
    cv2.imwrite(f"{folder}/{name}", image)
    document = {"imagePath": name, "imageWidth": 320, "imageHeight": 240, "shapes": [shape]}
    Path(folder, name).with_suffix(".json").write_text(json.dumps(document))


def try_it(follow, min_score):
    """The last step with commands. Gives each new photo's detections, true mask and true box."""
    Path("new_photos").mkdir()
    photos = [drawn.trestle_image(seed) for seed in NEW_SEEDS]
    for number, (image, _, _) in enumerate(photos):
        cv2.imwrite(f"new_photos/{number}.png", image)
    follow(TRAIN, "3.")
    assert len(list(Path("overlays").iterdir())) == len(photos)
    detector = Detector.load("trolley.npz", min_score=min_score)
    assert detector.labels == ["trolley"]
    return [(detector.detect(image), mask, box) for image, mask, box in photos]


def test_from_a_cad_file_to_a_model_of_what_another_renderer_draws(follow):
    write_video(Path("site.mp4"), rooms(), 2)
    bars = [((side * 8, 0, 135), (side * 36, 0, 0)) for side in (-1, 1)]
    for share in (0, 0.35, 0.7):
        bars.append([(side * (8 + 28 * share), 0, 135 * (1 - share)) for side in (-1, 1)])
    tubes = [trimesh.creation.cylinder(2.5, segment=bar, sections=6) for bar in bars]
    trimesh.util.concatenate(tubes).export("trolley.stl")

    printed = follow(TRAIN, "2a.")
    assert "with z up" in printed and "False boxes" in printed
    assert len(list(Path("look/images").iterdir())) == 8
    tried = try_it(follow, min_score=0.05)
    assert sum(drawn.overlap(found[0].box, box) > 0.5 for found, _, box in tried if found) >= 14


def test_from_boxes_on_photos_to_a_model_that_leaves_the_holes_open(follow):
    write_video(Path("site.mp4"), rooms(), 2)
    for seed in range(14):
        image, _, box = drawn.trestle_image(seed)
        write_labelme("photos", f"{seed}.png", image, box, "trolley")

    follow(TRAIN, "2b.")
    hits, overlaps = 0, []
    for found, mask, box in try_it(follow, min_score=0.5):
        hits += len(found) == 1 and drawn.overlap(found[0].box, box) > 0.6
        overlaps.append((mask & found.mask()).sum() / (mask | found.mask() & 1).sum())
    assert hits >= 17 and np.mean(overlaps) > 0.5  # a filled box gives 0.17


def test_from_a_bag_to_a_report_corrected_labels_and_a_better_model(follow):
    """This site's tables are hoops, which `indoor` has never seen."""
    boxes = {}
    for day, seeds in (("monday", range(14)), ("friday", NEW_SEEDS)):
        frames = list(map(drawn.hoop_image, seeds))
        boxes |= {image.tobytes(): box for image, _, box in frames}
        write_bag(Path(day), pictures(image for image, *_ in frames))

    follow(IMPROVE, "1.")
    assert "monday" in Path("monday.html").read_text()
    follow(IMPROVE, "2.")
    assert Path("to_learn/annotations.json").is_file()
    for pulled, export in (("to_learn", "corrected"), ("to_judge", "truth")):
        for file in Path(pulled, "images").iterdir():
            image = cv2.imread(str(file))
            write_labelme(export, file.name, image, boxes[image.tobytes()], "table")
    follow(IMPROVE, "4.")
    assert "Remembered" in follow(IMPROVE, "5.")
    printed = follow(IMPROVE, "6.")
    old, new = map(float, re.search(r"recall +([\d.]+) +([\d.]+)", printed).groups())
    assert old < 0.5 and new >= 0.8
    assert "site" in Path("friday.html").read_text()
