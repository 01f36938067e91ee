"""Converts a frame's result to the node's messages, for rclpy and for the bags that replay writes.

Nothing here changes any state. Every number is made a built-in type on the way.
"""

import math
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from wiry_detector.perception import scan
from wiry_detector.perception.frame import CloudFrame, FrameResult, TrackedDetection
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.objects import ObjectState, RememberedObject

MessageFactory = Callable[..., Any]
"""`new("std_msgs/Header", frame_id="map")` makes a message, with defaults in its other fields."""

_ENCODINGS = {("uint8", 2): "mono8", ("uint8", 3): "bgr8", ("uint16", 2): "16UC1"}
_FLOAT32 = 7  # in PointField
# The error of the z of an object's centre, as a share of its height.
_HEIGHT_ERROR = 0.08
# An object stands upright, and which way it faces is unknown.
_ATTITUDE_VARIANCES = 0.05**2, 0.05**2, math.pi**2 / 3
_MARKER = "visualization_msgs/Marker"
_CUBE, _DELETEALL, _LINE_STRIP, _TEXT_VIEW_FACING = 1, 3, 4, 9
_IN_VIEW = {"r": 1.0, "g": 0.45, "b": 0.0, "a": 1.0}
_REMEMBERED = {"r": 0.25, "g": 0.55, "b": 1.0, "a": 1.0}
_UNCONFIRMED = {"r": 0.7, "g": 0.7, "b": 0.7, "a": 1.0}


class OutputTopic(NamedTuple):
    message_type: str
    queue_depth: int
    build: Callable[[MessageFactory, FrameResult, Any], Any]
    """Takes the image's header last. Returns None if the frame has no such output."""
    latched: bool = False
    """Published only when it changes, whoever listens."""
    per_camera: bool = False
    """It is in an image's pixels. Any other tells of the whole robot."""


# The most urgent first. A slow subscriber should get the newest image, not a backlog.
OUTPUTS = {
    "detections": OutputTopic(
        "vision_msgs/Detection2DArray",
        10,
        lambda new, result, header: detections_message(
            new, result.tracked, result.geometry, header
        ),
        per_camera=True,
    ),
    "obstacles": OutputTopic(
        "sensor_msgs/PointCloud2",
        5,
        lambda new, result, header: _cloud(new, result.obstacles, result.cloud_frame, header),
    ),
    "clearing": OutputTopic(
        "sensor_msgs/PointCloud2",
        5,
        lambda new, result, header: _cloud(new, result.clearing, result.cloud_frame, header),
    ),
    "scan": OutputTopic(
        "sensor_msgs/LaserScan",
        5,
        lambda new, result, header: _scan(new, result.scan, header),
    ),
    "objects": OutputTopic(
        "vision_msgs/Detection3DArray",
        5,
        lambda new, result, header: _objects(new, result.objects, result.object_frame, header),
    ),
    "markers": OutputTopic(
        "visualization_msgs/MarkerArray",
        5,
        lambda new, result, header: _markers(new, result, header),
    ),
    "mask": OutputTopic(
        "sensor_msgs/Image",
        2,
        lambda new, result, header: image_message(new, result.detections.mask(), header),
        per_camera=True,
    ),
    "instances": OutputTopic(
        "sensor_msgs/Image",
        2,
        lambda new, result, header: image_message(new, result.instances(), header, "mono16"),
        per_camera=True,
    ),
    "debug_image": OutputTopic(
        "sensor_msgs/Image",
        2,
        lambda new, result, header: image_message(new, result.overlay(), header),
        per_camera=True,
    ),
    "label_info": OutputTopic(
        "vision_msgs/LabelInfo",
        1,
        lambda new, result, header: label_info_message(
            new, result.labels, result.settings.min_score, header.stamp
        ),
        latched=True,
    ),
}


def output_name(name: str, camera: str) -> str:
    """An output's topic, below the node's name."""
    return f"{camera}/{name}" if camera and OUTPUTS[name].per_camera else name


def detections_message(
    new: MessageFactory,
    tracked: Sequence[TrackedDetection],
    geometry: FrameGeometry | None,
    header: Any,
) -> Any:
    detections = [_detection(new, one, geometry, header) for one in tracked]
    return new("vision_msgs/Detection2DArray", header=header, detections=detections)


def image_message(new: MessageFactory, pixels: np.ndarray, header: Any, encoding: str = "") -> Any:
    # Not cv_bridge, whose import fails beside numpy 2 on Humble and Jazzy.
    height, width = pixels.shape[:2]
    return new(
        "sensor_msgs/Image",
        header=header,
        height=height,
        width=width,
        encoding=encoding or _ENCODINGS[pixels.dtype.name, pixels.ndim],
        step=pixels.nbytes // height,
        data=_octets(pixels),
    )


def label_info_message(
    new: MessageFactory, labels: Sequence[str], min_score: float, stamp: Any
) -> Any:
    classes = [
        new("vision_msgs/VisionClass", class_id=index, class_name=label)
        for index, label in enumerate(dict.fromkeys(labels))
    ]
    header = new("std_msgs/Header", stamp=stamp)
    return new("vision_msgs/LabelInfo", header=header, class_map=classes, threshold=min_score)


def no_markers(new: MessageFactory, header: Any) -> Any:
    # With a namespace, rviz would delete only that one.
    clear = new(_MARKER, header=header, action=_DELETEALL)
    return new("visualization_msgs/MarkerArray", markers=[clear])


def cloud_header(new: MessageFactory, header: Any, frame: CloudFrame) -> Any:
    return new("std_msgs/Header", stamp=header.stamp, frame_id=frame.name)


def _detection(
    new: MessageFactory, tracked: TrackedDetection, geometry: FrameGeometry | None, header: Any
) -> Any:
    result = _hypothesis(new, tracked.detection.label, tracked.detection.score)
    if tracked.position is None or geometry is None:
        # The pose cannot be left out. sensor_msgs/Imu marks a missing value in this way.
        result.pose.covariance[0] = -1.0
    else:
        result.pose.pose.position = _point(new, geometry.to_header_frame(tracked.position))
    message = new("vision_msgs/Detection2D", header=header, id=str(tracked.id), results=[result])
    x, y, width, height = map(float, tracked.detection.box)
    message.bbox.center.position.x = x + width / 2
    message.bbox.center.position.y = y + height / 2
    message.bbox.size_x, message.bbox.size_y = width, height
    return message


def _hypothesis(new: MessageFactory, label: str, score: float) -> Any:
    result = new("vision_msgs/ObjectHypothesisWithPose")
    result.hypothesis.class_id, result.hypothesis.score = label, float(score)
    return result


def _objects(
    new: MessageFactory, objects: Sequence[RememberedObject], frame: CloudFrame | None, header: Any
) -> Any:
    if frame is None:
        return None
    header = cloud_header(new, header, frame)
    detections = [_object(new, one, frame, header) for one in objects]
    return new("vision_msgs/Detection3DArray", header=header, detections=detections)


def _object(new: MessageFactory, one: RememberedObject, frame: CloudFrame, header: Any) -> Any:
    pose, size = _pose_and_size(new, one, frame)
    covariance = np.diag([0, 0, (_HEIGHT_ERROR * one.size[2]) ** 2, *_ATTITUDE_VARIANCES])
    covariance[:2, :2] = one.covariance
    turn = np.zeros((6, 6))
    turn[:3, :3] = turn[3:, 3:] = frame.pose[:3, :3]
    result = _hypothesis(new, one.label, one.score)
    result.pose.pose, result.pose.covariance = pose, (turn @ covariance @ turn.T).ravel()
    box = new("vision_msgs/BoundingBox3D", center=pose, size=size)
    return new("vision_msgs/Detection3D", header=header, id=str(one.id), results=[result], bbox=box)


def _pose_and_size(
    new: MessageFactory, one: RememberedObject, frame: CloudFrame
) -> tuple[Any, Any]:
    cos, sin = math.cos(one.heading), math.sin(one.heading)
    axes = frame.pose[:3, :3] @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]
    x, y, z, w = Rotation.from_matrix(axes).as_quat().tolist()
    pose = new(
        "geometry_msgs/Pose",
        position=_point(new, frame.points(np.array([one.centre]))[0]),
        orientation=new("geometry_msgs/Quaternion", x=x, y=y, z=z, w=w),
    )
    return pose, _point(new, one.size, "geometry_msgs/Vector3")


def _scan(new: MessageFactory, found: scan.Scan | None, header: Any) -> Any:
    if found is None:
        return None
    return new(
        "sensor_msgs/LaserScan",
        header=new("std_msgs/Header", stamp=header.stamp, frame_id=found.frame_id),
        angle_min=scan.ANGLE_MIN,
        angle_max=scan.ANGLE_MIN + (scan.N_RAYS - 1) * scan.ANGLE_STEP,
        angle_increment=scan.ANGLE_STEP,
        range_min=scan.RANGE_MIN,
        range_max=scan.RANGE_MAX,
        ranges=array("f", found.ranges.astype(np.float32).tobytes()),
    )


@cache
def _point_fields(new: MessageFactory) -> list[Any]:
    return [
        new("sensor_msgs/PointField", name=name, offset=4 * index, datatype=_FLOAT32, count=1)
        for index, name in enumerate("xyz")
    ]


def _cloud(
    new: MessageFactory, points: np.ndarray | None, frame: CloudFrame | None, header: Any
) -> Any:
    if points is None or frame is None:
        return None
    return new(
        "sensor_msgs/PointCloud2",
        header=cloud_header(new, header, frame),
        height=1,
        width=len(points),
        fields=_point_fields(new),
        point_step=12,
        row_step=12 * len(points),
        data=_octets(points.astype("<f4")),
        is_dense=True,
    )


def _markers(new: MessageFactory, result: FrameResult, header: Any) -> Any:
    """Each object's footprint, box and label, and the label of other detections with a position."""
    frame, geometry = result.cloud_frame, result.geometry
    if frame is None or geometry is None:
        return None
    header = cloud_header(new, header, frame)
    lifetime = divmod(round(result.settings.marker_lifetime * 1e9), 10**9)
    message = no_markers(new, header)

    def add(marker: Any, id_: int, colour: dict[str, float]) -> None:
        marker.header, marker.id = header, id_ % 2**31
        marker.color = new("std_msgs/ColorRGBA", **colour)
        marker.lifetime.sec, marker.lifetime.nanosec = lifetime
        message.markers.append(marker)

    # With several cameras, a caption would come and go with each one's frames.
    in_view = {one.id: one for one in result.tracked if not result.settings.camera}
    for one in result.objects:
        seen = one.state is ObjectState.IN_VIEW
        colour, namespace = (_IN_VIEW, "footprint") if seen else (_REMEMBERED, "remembered")
        add(_outline(new, namespace, one, frame), one.id, colour)
        add(_box(new, one, frame), one.id, colour | {"a": 0.25})
        text = f"{one.label} #{one.id}" + ("" if seen else f", {one.state.value}")
        if tracked := in_view.pop(one.id, None):
            text = tracked.caption + " distance unknown" * (tracked.position is None)
        where = frame.points(np.array([one.centre]))[0]
        add(_label(new, "label" if seen else "remembered_label", text, where), one.id, colour)
    for tracked in in_view.values():
        if tracked.position is not None and result.viewpoint:
            where = geometry.to_header_frame(tracked.position)
            add(_label(new, "label", tracked.caption, where), tracked.id, _UNCONFIRMED)
    return message


def _outline(new: MessageFactory, namespace: str, one: RememberedObject, frame: CloudFrame) -> Any:
    closed = np.vstack([one.footprint, one.footprint[:1]])
    base = np.full(len(closed), one.centre[2] - one.size[2] / 2)
    marker = new(_MARKER, ns=namespace, type=_LINE_STRIP)
    marker.points = [_point(new, at) for at in frame.points(np.column_stack([closed, base]))]
    marker.scale.x = 0.02
    return marker


def _box(new: MessageFactory, one: RememberedObject, frame: CloudFrame) -> Any:
    """As in `objects`, for which stock rviz has no display."""
    pose, size = _pose_and_size(new, one, frame)
    return new(_MARKER, ns="box", type=_CUBE, pose=pose, scale=size)


def _label(new: MessageFactory, namespace: str, text: str, where: np.ndarray) -> Any:
    marker = new(_MARKER, ns=namespace, type=_TEXT_VIEW_FACING, text=text)
    marker.pose.position, marker.scale.z = _point(new, where), 0.12
    return marker


def _point(new: MessageFactory, point: Iterable[float], kind: str = "geometry_msgs/Point") -> Any:
    x, y, z = map(float, point)
    return new(kind, x=x, y=y, z=z)


def _octets(values: np.ndarray) -> array:
    # rclpy checks any other kind of sequence one element at a time.
    return array("B", values.tobytes())
