"""The objects and the instance image, as other nodes get them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from test.perception.messages import new
from tools.render.drive import Drive, framework, robot_pose
from tools.render.room import Pose
from wiry_detector.perception.output_messages import OUTPUTS

SEAT = framework()


def message(name, result):
    return OUTPUTS[name].build(new, result, new("std_msgs/Header", frame_id="camera"))


def xyz(point):
    return point.x, point.y, point.z


def test_after_a_reset_of_odometry_an_object_is_in_the_new_fixed_frame():
    drive = Drive([SEAT])
    (before,) = message("objects", drive.stay(1, -2.4)).detections
    turned = replace(robot_pose(Pose(0, 0, 0.3, np.pi / 2), drive.mount), epoch=1)
    array = message("objects", drive.step(-2.4, edit=lambda _: None, pose=turned))
    (after,) = array.detections
    assert array.header.frame_id == after.header.frame_id == "odom" and after.id == before.id
    assert xyz(before.bbox.center.position) == pytest.approx((0.25, 0, 0.43), abs=0.1)
    assert xyz(after.bbox.center.position) == pytest.approx((0, 2.65, 0.43), abs=0.1)
    assert abs(after.bbox.center.orientation.z) == pytest.approx(0.5**0.5, abs=0.01)
    was, now = (one.results[0].pose.covariance.reshape(6, 6) for one in (before, after))
    assert now[1, 1] == pytest.approx(was[0, 0]) and was[0, 0] > 2 * was[1, 1]
    assert np.linalg.eigvalsh(now).min() > 0


def test_without_odometry_an_object_stands_upright_in_the_camera_s_frame():
    array = message("objects", Drive([SEAT]).step(-2.4, pose=None))
    (found,) = array.detections
    turn = found.bbox.center.orientation
    up = Rotation.from_quat([*xyz(turn), turn.w]).apply([0, 0, 1])
    assert array.header.frame_id == "camera" and up == pytest.approx((0, -1, 0), abs=1e-6)
    assert xyz(found.bbox.center.position) == pytest.approx((0, -0.13, 2.65), abs=0.1)


def test_instances_give_each_detection_s_id_and_never_wrap_to_the_background():
    result = Drive([SEAT.at(0, -0.5), SEAT.at(0, 0.5)]).step(-2.4)
    tracked = [replace(one, id=id_) for one, id_ in zip(result.tracked, (300, 2**16), strict=True)]
    image = message("instances", replace(result, tracked=tracked))
    ids = np.frombuffer(image.data, "<u2").reshape(image.height, image.width)
    assert image.encoding == "mono16"
    assert np.array_equal(ids, 300 * tracked[0].detection.mask + tracked[1].detection.mask)
