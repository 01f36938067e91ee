"""A camera's other topics, as plain objects with the fields of ROS messages."""

from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace as Fields

import numpy as np
from scipy.spatial.transform import Rotation

from wiry_detector.perception.geometry import CameraRig
from wiry_detector.perception.settings import PerceptionSettings

# Makes real messages: a robot has only rclpy's, and a workstation only rosbags'.
_FACTORY = "ros.conversions" if find_spec("rclpy") else "io.recordings.mcap_writer"
new = import_module(f"wiry_detector.{_FACTORY}").new

K = np.array([[500.0, 0, 319.5], [0, 510, 239.5], [0, 0, 1]])
OPTICAL = (-0.5, 0.5, -0.5, 0.5)
GREY = np.zeros((480, 640), np.uint8)


def header(stamp=0.0, frame_id="optical"):
    return Fields(frame_id=frame_id, stamp=Fields(sec=int(stamp), nanosec=round(stamp % 1 * 1e9)))


def matrix(fx, fy, cx, cy):
    return [fx, 0, cx, 0, fy, cy, 0, 0, 1]


def info(frame_id="optical", **changes):
    fields = {
        "header": header(0, frame_id),
        "width": 640,
        "height": 480,
        "k": K.ravel(),
        "p": [400.0, 0, 300, 0, 0, 400, 200, 0, 0, 0, 1, 0],
        "d": [],
        "distortion_model": "plumb_bob",
        "binning_x": 0,
        "binning_y": 0,
        "roi": Fields(x_offset=0, y_offset=0, width=0, height=0),
    }
    return Fields(**(fields | changes))


def turn(axes, angles, then=(0, 0, 0, 1)):
    return (Rotation.from_euler(axes, angles) * Rotation.from_quat(then)).as_quat()


def transform(parent, child, shift=(0, 0, 0), rotation=(0, 0, 0, 1), stamp=0.0):
    return Fields(
        header=header(stamp, parent),
        child_frame_id=child,
        transform=Fields(
            translation=Fields(**dict(zip("xyz", shift, strict=True))),
            rotation=Fields(**dict(zip("xyzw", rotation, strict=True))),
        ),
    )


def depth_message(stamp=0.0, frame_id="optical", millimetres=1500):
    pixels = np.full((3, 4), millimetres) if np.isscalar(millimetres) else millimetres
    return Fields(
        header=header(stamp, frame_id),
        encoding="16UC1",
        width=pixels.shape[1],
        height=pixels.shape[0],
        step=2 * pixels.shape[1],
        is_bigendian=False,
        data=pixels.astype("<u2").tobytes(),
    )


MOUNTING = transform("base_footprint", "optical", (0, 0, 0.3), OPTICAL)


class Rig(CameraRig):
    """A calibrated camera. `problems` holds those of the last frame, as text."""

    def __init__(self, *fixed, frame_id="optical", topics=("", ""), live=True, beside=None):
        super().__init__(*topics, live, beside)
        self.frame_id = frame_id
        self.add("camera_info", info(frame_id))
        self.add("tf_static", Fields(transforms=fixed))

    def drive(self, stamp, x=0.0, heading=0.0, z=0.0, base="base_footprint", fixed="odom"):
        self.move(transform(fixed, base, (x, 0, z), turn("z", heading), stamp))

    def move(self, *transforms):
        self.add("tf", Fields(transforms=transforms))

    def see(self, stamp=0.0, image=GREY, arrived=None, **settings):
        self.problems = {}

        def report(problem, cause):
            self.problems[problem] = str(cause)

        frame, settings = header(stamp, self.frame_id), PerceptionSettings(**settings)
        return self.geometry(frame, image, arrived or stamp, settings, report, bool(self.depths))

    def awaits(self, stamp):
        return list(self.due(header(stamp, self.frame_id), PerceptionSettings()))
