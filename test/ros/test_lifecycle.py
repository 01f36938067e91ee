"""Starting, pausing and stopping, and time."""

import signal
import time

import pytest
from geometry_msgs.msg import TransformStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.utilities import get_rmw_implementation_identifier
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from test.ros.robot import LADDER
from tools.rig import SECONDS_TO_START, NodeProcess, header_at, model_copies, wait_for
from wiry_detector.ros.conversions import image_message


def change(robot, name):
    transition = Transition(id=getattr(Transition, f"TRANSITION_{name}"))
    return robot.call(ChangeState, "change_state", transition=transition).success


def state(robot):
    return robot.call(GetState, "get_state").current_state.label


def test_it_starts_itself_and_survives_an_impossible_transition(robot):
    assert state(robot) == "active"
    assert not change(robot, "CONFIGURE")
    assert robot.show(LADDER).detections


def test_a_managed_node_goes_round_its_states(start):
    robot = start(autostart=False, model="gone.npz")
    robot.listen("markers")
    assert state(robot) == "unconfigured"
    assert not change(robot, "CONFIGURE")
    robot.wait_for_status("camera", "gone.npz")
    assert robot.set("model", "ladder").successful
    for _ in range(2):
        assert change(robot, "CONFIGURE") and change(robot, "ACTIVATE")
        robot.calibrate()
        robot.show_until(lambda array: len(array.markers) > 1, LADDER, output="markers")
        assert change(robot, "DEACTIVATE")
        wait_for(lambda: len(robot.received["markers"][-1].markers) == 1, "the markers to go")
        assert robot.received["markers"][-1].markers[0].action == Marker.DELETEALL
        wait_for(lambda: not robot.count_subscribers("image"), "the subscription to end")
        assert change(robot, "CLEANUP")
    assert change(robot, "UNCONFIGURED_SHUTDOWN")
    assert state(robot) == "finalized"


def test_topics_can_be_remapped(start):
    robot = start("-r", "image:=left/image_raw")
    assert robot.show(LADDER, topic="left/image_raw").detections


@pytest.mark.parametrize("simulated", [False, True])
def test_a_looping_bag_keeps_the_object_and_the_mounting(start, simulated):
    robot = start(use_sim_time=simulated)
    robot.calibrate()

    def play(stamp):
        if simulated:
            robot.source("clock", Clock).publish(Clock(clock=header_at(stamp).stamp))
        else:  # The bag's /tf is then the robot's clock.
            pose = TransformStamped(header=header_at(stamp, "map"), child_frame_id="base_footprint")
            robot.source("tf", TFMessage).publish(TFMessage(transforms=[pose]))
        return robot.show(LADDER, header_at(stamp)).detections[0]

    wait_for(lambda: play(100).results[0].pose.pose.position.z, "a distance")
    ids = []
    for stamp in (100, 101, 100.9, 100, 101):
        detection = play(stamp)
        assert detection.results[0].pose.pose.position.z > 0
        ids.append(detection.id)
    assert len(set(ids)) == 1
    if simulated:
        # The clock now stands still, and the node still notices the silence.
        robot.wait_for_status("camera", "no images")
        assert robot.received["diagnostics"][-1].header.stamp.sec in (100, 101)


def assert_stops_quietly(node, number):
    locks = node.shared_memory
    assert locks or "fastrtps" not in get_rmw_implementation_identifier()
    node.process.send_signal(number)
    time.sleep(0.01)
    node.process.send_signal(signal.SIGINT)
    assert node.process.wait(20) == 0
    assert "Traceback" not in node.log and "terminate" not in node.log
    # Any that is left shows that DDS took the exit for a crash, which can deafen the next node.
    assert not [lock for lock in locks if lock.exists()]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_idle(start, number):
    robot = start()
    robot.figures()  # after which no timer wakes the node for a second
    assert_stops_quietly(robot.node, number)


def test_a_signal_in_mid_frame(start, tmp_path):
    robot = start(model=model_copies(20, tmp_path))
    robot.show(LADDER)
    for _ in range(3):
        robot.source("image").publish(image_message(LADDER, header_at(2000)))
    time.sleep(0.03)
    assert_stops_quietly(robot.node, signal.SIGINT)


def test_a_signal_while_compiling(tmp_path):
    with NodeProcess(env={"NUMBA_CACHE_DIR": str(tmp_path)}) as node:
        wait_for(lambda: any(tmp_path.rglob("*.nbc")), "the first kernel", SECONDS_TO_START)
        assert_stops_quietly(node, signal.SIGINT)
        assert "ready" not in node.log
