from importlib.util import find_spec

# What the node shares with the command line is among them, for ROS's older numpy and OpenCV.
ROBOT_TESTS = ["test/ros", "test/scene", "test/data/test_messages.py"]

# Minutes of building and downloading, left to `make test-installs`.
collect_ignore = ["installs"]


def pytest_configure(config):
    """`colcon test` names no tests, and ROS's Python lacks the packages that the others need."""
    if not config.option.file_or_dir and find_spec("rclpy"):
        config.args = [str(config.rootpath / path) for path in ROBOT_TESTS]
