"""Arrays and sightings to messages. Every number is made a built-in type on the way."""

from array import array
from collections.abc import Sequence

import numpy as np
from geometry_msgs.msg import Point
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from wiry_detector.scene.scene import Sighting

_ENCODINGS = {("uint8", 2): "mono8", ("uint8", 3): "bgr8", ("uint16", 2): "16UC1"}
_XYZ = [
    PointField(name=name, offset=4 * index, datatype=PointField.FLOAT32, count=1)
    for index, name in enumerate("xyz")
]


def detections_message(sightings: Sequence[Sighting], header: Header) -> Detection2DArray:
    return Detection2DArray(
        header=header, detections=[_detection(sighting, header) for sighting in sightings]
    )


def image_message(pixels: np.ndarray, header: Header) -> Image:
    # Not cv_bridge, whose import fails beside numpy 2 on Humble and Jazzy.
    height, width = pixels.shape[:2]
    return Image(
        header=header,
        height=height,
        width=width,
        encoding=_ENCODINGS[pixels.dtype.name, pixels.ndim],
        step=pixels.nbytes // height,
        data=_octets(pixels),
    )


def cloud_message(points: np.ndarray, header: Header) -> PointCloud2:
    return PointCloud2(
        header=header,
        height=1,
        width=len(points),
        fields=_XYZ,
        point_step=12,
        row_step=12 * len(points),
        data=_octets(points.astype("<f4")),
        is_dense=True,
    )


def point_message(point: np.ndarray) -> Point:
    x, y, z = map(float, point)
    return Point(x=x, y=y, z=z)


def _detection(sighting: Sighting, header: Header) -> Detection2D:
    result = ObjectHypothesisWithPose()
    result.hypothesis.class_id = sighting.detection.label
    result.hypothesis.score = float(sighting.detection.score)
    if sighting.position is None:
        # The pose cannot be left out. sensor_msgs/Imu marks a missing value in this way.
        result.pose.covariance[0] = -1.0
    else:
        result.pose.pose.position = point_message(sighting.position)
    message = Detection2D(header=header, id=str(sighting.id), results=[result])
    x, y, width, height = map(float, sighting.detection.box)
    message.bbox.center.position.x = x + width / 2
    message.bbox.center.position.y = y + height / 2
    message.bbox.size_x, message.bbox.size_y = width, height
    return message


def _octets(values: np.ndarray) -> array:
    # rclpy checks any other kind of sequence one element at a time.
    return array("B", values.tobytes())
