"""The node with a model of parts, which gives several labels."""

import cv2
import numpy as np
import pytest

from test.ros.robot import box_of
from test.stored.samples import expected_of, image_of, model_of


def test_each_part_is_published_and_ranged_only_by_depth(start):
    robot = start(model=str(model_of("parts")))
    robot.calibrate()
    robot.listen("markers")
    image = cv2.resize(image_of("parts"), (640, 480))
    expected = {one["label"]: 4 * np.array(one["box"]) for one in expected_of("parts")}

    found = {one.results[0].hypothesis.class_id: one for one in robot.show(image).detections}
    assert found.keys() == expected.keys()
    for part, one in found.items():
        assert box_of(one) == pytest.approx(expected[part], abs=8)
    assert len(robot.show(image, output="markers").markers) == 1  # which clears the others

    def is_ranged(answer):
        return [one.results[0].pose.pose.position.z for one in answer.detections] == [0.5] * 3

    robot.show_until(is_ranged, image, depth=np.full((480, 640), 500, np.uint16))
