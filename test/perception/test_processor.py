"""The frame processor on the built-in clip, and the messages that are made of its results."""

import pickle
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from test.perception.messages import new
from test.perception.stage import detection
from tools.render.drive import robot_pose
from tools.render.room import Pose
from wiry_detector import Detector
from wiry_detector.detections import Detections
from wiry_detector.io.clip import Clip
from wiry_detector.perception.camera import Camera
from wiry_detector.perception.frame import CameraFrame
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.memory import ObjectMemory
from wiry_detector.perception.mount import Mount
from wiry_detector.perception.obstacles import NO_POINTS
from wiry_detector.perception.output_messages import OUTPUTS, image_message
from wiry_detector.perception.processor import FrameProcessor
from wiry_detector.perception.settings import NodeSettings

CLIP = Clip()
IMAGE = next(islice(CLIP.frames(), 20, None)).image
MOUNT = Mount.from_angles(CLIP.camera_height)
IN_BASE = robot_pose(Pose(0, 0, CLIP.camera_height, 0), MOUNT).camera
GEOMETRY = FrameGeometry(Camera(**CLIP.intrinsics), MOUNT, base=("base_footprint", IN_BASE))
HEADER = new("std_msgs/Header", frame_id="camera")


def frame_at(stamp, image=IMAGE, geometry=GEOMETRY):
    return CameraFrame(image, stamp, lambda _: geometry)


@pytest.fixture
def processor():
    return FrameProcessor(Detector.load("ladder"), NodeSettings())


def serialised(result):
    """The bytes of every output's message."""
    return pickle.dumps([topic.build(new, result, HEADER) for topic in OUTPUTS.values()])


def test_building_messages_twice_gives_the_same_and_changes_nothing(processor):
    undisturbed = FrameProcessor(processor.detector, processor.settings)
    for index in range(5):
        result, expected = (
            one.process(frame_at(0.4 * index), OUTPUTS) for one in (processor, undisturbed)
        )
        before = pickle.dumps((result, HEADER))
        first, second = (serialised(result) for _ in range(2))
        assert first == second and pickle.dumps((result, HEADER)) == before
    assert first == serialised(expected)
    assert result.tracked[0].confirmed and len(result.obstacles) and result.clearing is not None


def test_a_cloud_is_computed_only_on_request_and_after_the_detections(processor, monkeypatch):
    events = []
    for name in ("obstacles", "clearing"):
        monkeypatch.setattr(ObjectMemory, name, lambda _, n=name: events.append(n) or NO_POINTS)
    for outputs in ([], ["clearing"], ["clearing", "obstacles"]):
        processor.process(frame_at(1.0), outputs, lambda tracked: events.append(bool(tracked)))
    assert events == [True, True, "clearing", True, "obstacles", "clearing"]


def test_an_uncalibrated_frame_has_no_clouds_or_markers(processor):
    result = processor.process(frame_at(1.0, geometry=None), OUTPUTS)
    built = {name: topic.build(new, result, HEADER) for name, topic in OUTPUTS.items()}
    silent = {name for name in built if built[name] is None}
    assert silent == {"obstacles", "clearing", "scan", "objects", "markers"}


def test_a_message_from_a_sideways_camera_is_answered_in_its_own_pixels(processor):
    upright = processor.process(frame_at(1.0)).detections.mask()
    processor.settings = replace(processor.settings, rotation=90)
    message = image_message(new, cv2.rotate(IMAGE, cv2.ROTATE_90_COUNTERCLOCKWISE), HEADER)
    sideways = processor.process(frame_at(2.0, message, None)).detections.mask()
    assert upright.any() and np.array_equal(sideways, np.rot90(upright))


def test_detections_below_min_score_are_returned_but_not_published(processor, monkeypatch):
    both = Detections([detection(100, score=0.5), detection(300, score=0.49)], (480, 640))
    monkeypatch.setattr(processor.detector, "detect", lambda _: both)
    result = processor.process(frame_at(1.0))
    assert list(result.unfiltered) == list(both)
    assert list(result.detections) == [one.detection for one in result.tracked] == [both[0]]


def test_commas_separate_models_unless_they_are_in_a_file_s_name(tmp_path):
    (path := tmp_path / "a,b.npz").touch()
    assert NodeSettings(model="ladder, seat").models == ["ladder", "seat"]
    assert NodeSettings(model=str(path)).models == [str(path)]
