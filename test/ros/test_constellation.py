import json

import cv2
import pytest

from test.checkout import ROOT

STORED = ROOT / "test" / "stored" / "constellation"


def test_the_node_runs_a_constellation_at_any_resolution(start):
    (expected,) = json.loads(STORED.with_suffix(".json").read_text())
    image = cv2.resize(cv2.imread(f"{STORED}.png"), None, fx=5, fy=5)
    (found,) = start(model=f"{STORED}.npz").show(image).detections
    assert found.results[0].hypothesis.class_id == expected["label"]
    size = found.bbox.size_x / 5, found.bbox.size_y / 5
    assert size == pytest.approx(expected["box"][2:], abs=2)
