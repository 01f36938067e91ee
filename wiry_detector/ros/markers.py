"""What rviz shows of each object: its outline on the floor, its name and its distance."""

from collections.abc import Sequence

import cv2
import numpy as np
from rclpy.duration import Duration
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from wiry_detector.ros.conversions import point_message
from wiry_detector.scene.mount import Mount
from wiry_detector.scene.obstacles import above_floor
from wiry_detector.scene.scene import Sighting

_OBSTACLE = ColorRGBA(r=1.0, g=0.45, b=0.0, a=1.0)
_UNCONFIRMED = ColorRGBA(r=0.7, g=0.7, b=0.7, a=1.0)


def no_markers(header: Header) -> MarkerArray:
    # A namespace of its own, as rviz refuses two markers with one namespace and id.
    return MarkerArray(markers=[Marker(header=header, ns="clear", action=Marker.DELETEALL)])


def markers_message(
    sightings: Sequence[Sighting], mount: Mount, header: Header, lifetime: float
) -> MarkerArray:
    """Replaces all earlier markers."""
    message = no_markers(header)
    for sighting in sightings:
        if sighting.placement is None:
            continue
        hull = cv2.convexHull(sighting.placement.ground.astype(np.float32))[:, 0]
        outline = above_floor(np.vstack([hull, hull[:1]]), mount)
        footprint = Marker(ns="footprint", type=Marker.LINE_STRIP)
        footprint.points = [point_message(corner) for corner in outline]
        footprint.scale.x = 0.02

        label = Marker(ns="label", type=Marker.TEXT_VIEW_FACING, text=sighting.caption)
        if sighting.position is None:
            label.text += " distance unknown"
        where = outline.mean(axis=0) if sighting.position is None else sighting.position
        label.pose.position = point_message(where)
        label.scale.z = 0.12

        for marker in (footprint, label):
            marker.header, marker.id = header, sighting.id % 2**31
            marker.color = _OBSTACLE if sighting.confirmed else _UNCONFIRMED
            marker.lifetime = Duration(seconds=lifetime).to_msg()
            message.markers.append(marker)
    return message
