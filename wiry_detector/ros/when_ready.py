"""Runs a command once the detector is active, which XML launch files cannot wait for."""

import os
import sys
import time
from typing import NoReturn

import rclpy
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from rclpy.executors import ExternalShutdownException

# The node answers only after it has compiled its kernels, and that can take minutes.
_SECONDS_FOR_AN_ANSWER = 1.0


def main() -> NoReturn:
    if len(sys.argv) < 2:
        sys.exit("usage: when_ready COMMAND...")
    rclpy.init(args=[])
    try:
        _wait()
    except (KeyboardInterrupt, ExternalShutdownException):
        sys.exit(0)
    rclpy.shutdown()
    try:
        os.execvp(sys.argv[1], sys.argv[1:])
    except OSError as error:
        sys.exit(f"error: {sys.argv[1]}: {error.strerror}")


def _wait() -> None:
    node = rclpy.create_node("when_ready", start_parameter_services=False)
    client = node.create_client(GetState, "wiry_detector/get_state")
    node.get_logger().info("waiting for /wiry_detector to be active")
    while rclpy.ok():
        answer = client.call_async(GetState.Request())
        rclpy.spin_until_future_complete(node, answer, timeout_sec=_SECONDS_FOR_AN_ANSWER)
        if answer.done():
            if answer.result().current_state.id == State.PRIMARY_STATE_ACTIVE:
                node.destroy_node()
                return
            time.sleep(0.2)
    raise ExternalShutdownException
