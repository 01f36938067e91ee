"""Which topics and parameters a replay takes."""

import cv2
import numpy as np
import pytest

from test.rvl import rvl
from test.transports import packet
from tools.bags import START, Message, camera_info, compressed, image, write_bag
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.mcap_writer import new
from wiry_detector.io.recordings.opening import open_recording
from wiry_detector.io.recordings.recording import Topics
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.replay.parameters import read_settings
from wiry_detector.util.resources import resource

COLOUR, DEEP = np.zeros((4, 4, 3), np.uint8), np.zeros((4, 4), np.uint16)


def camera(namespace, pixels, frame_id, name="image_raw"):
    return [
        Message(f"{namespace}/{name}", START, image(pixels, START, frame_id)),
        Message(f"{namespace}/camera_info", START, camera_info(START, frame_id)),
    ]


def chosen(path, messages, **asked):
    with open_recording(write_bag(path, messages), Topics(**asked)) as recording:
        return recording.topics


def test_a_lone_camera_is_chosen_with_its_depth_and_calibration(tmp_path):
    messages = [
        *camera("/depth_cam/color", COLOUR, "colour"),
        *camera("/depth_cam/depth", DEEP, "depth"),
        Message("/wiry_detector/debug_image", START, image(COLOUR, START)),
    ]
    assert chosen(tmp_path / "a", messages) == Topics(
        "/depth_cam/color/image_raw",
        "/depth_cam/color/camera_info",
        "/depth_cam/depth/image_raw",
        "/depth_cam/depth/camera_info",
    )
    messages += camera("/depth_cam/registered_depth", DEEP, "colour")
    assert chosen(tmp_path / "b", messages).depth == "/depth_cam/registered_depth/image_raw"
    assert chosen(tmp_path / "c", messages, depth="").depth == ""


def test_several_cameras_are_listed_and_each_has_its_own_depth(tmp_path):
    messages = [
        message
        for side in ("front", "rear")
        for kind, pixels in (("color", COLOUR), ("depth", DEEP))
        for message in camera(f"/{side}/{kind}", pixels, side + kind)
    ] + camera("/thermal", DEEP, "thermal")
    listed = r"/front/color/image_raw \(1\), /rear/color/image_raw \(1\), /thermal/image_raw \(1\)$"
    with pytest.raises(InputError, match=f"choose with --topic: {listed}"):
        chosen(tmp_path / "a", messages)
    rear = chosen(tmp_path / "b", messages, image="rear/color/image_raw")
    assert (rear.camera_info, rear.depth) == ("/rear/color/camera_info", "/rear/depth/image_raw")
    with pytest.raises(InputError, match="no CameraInfos on /x; its CameraInfo topics: /front"):
        chosen(tmp_path / "c", messages, image=rear.image, camera_info="/x")


FLOAT = image(np.ones((4, 4), np.float32), START, encoding="32FC1")
WHOLE = image(DEEP, START)
PACKED = packet("16UC1; compressedDepth png", bytes(12) + cv2.imencode(".png", DEEP)[1].tobytes())
EMPTY = packet("16UC1; jpeg compressed mono8", b"")


@pytest.mark.parametrize(
    "topics",
    [
        {
            "depth/depth_registered": FLOAT,
            "confidence/confidence_map": FLOAT,
            "disparity/map": FLOAT,
        },
        {"depth/image": FLOAT, "depth/confidence": FLOAT, "disparity/image": image(COLOUR, START)},
        {"depth/image/compressedDepth": PACKED, "depth/image/compressed": EMPTY},
        {
            "depth/image/compressedDepth": packet(
                "16UC1; compressedDepth rvl", bytes(12) + rvl(DEEP)
            ),
            "depth/image/compressed": packet("", b""),
        },
        {"depth/image/compressed": compressed(DEEP, START)},
        {"stereo/image_raw": WHOLE, "ir/image_raw/compressedDepth": PACKED},
        {"tof/depth/image_raw": WHOLE, "left_ir/image_raw": WHOLE, "amplitude/image": FLOAT},
        {"aligned_depth_to_infra1/image_raw": WHOLE, "infra1/image_rect_raw": WHOLE},
    ],
    ids=lambda topics: " ".join(topics),
)
def test_depth_is_the_first_of_these_topics(tmp_path, topics):
    messages = [Message(f"/cam/{name}", START, one) for name, one in topics.items()]
    messages.append(Message("/cam/rgb/image", START, image(COLOUR, START)))
    found = chosen(tmp_path / "a", messages)
    assert (found.image, found.depth) == ("/cam/rgb/image", messages[0].topic)


def test_confidence_and_infrared_are_no_depth_where_there_is_no_other(tmp_path):
    messages = [
        Message("/depth_cam/color/image", START, image(COLOUR, START)),
        Message("/depth_cam/confidence/confidence_map", START, FLOAT),
        Message("/depth_cam/left_ir/image_raw", START, WHOLE),
    ]
    assert chosen(tmp_path / "a", messages).depth == ""


def test_a_cameras_transports_are_one_camera_read_from_the_fullest(tmp_path):
    raw, info = camera("/cam", COLOUR, "cam")
    jpeg = Message("/cam/image_raw/compressed", START, compressed(COLOUR, START, "jpg"))
    assert chosen(tmp_path / "a", [raw, jpeg, info]) == Topics(raw.topic, info.topic, "", "")
    assert chosen(tmp_path / "b", [raw, jpeg, jpeg, info]) == Topics(jpeg.topic, info.topic, "", "")


def test_images_of_a_type_that_cannot_be_read_are_named(tmp_path):
    disparity = Message("/disparity", START, new("stereo_msgs/DisparityImage"))
    with pytest.raises(InputError, match=r"/disparity as .*/DisparityImage.*republish"):
        chosen(tmp_path / "a", [disparity])


def test_another_cameras_calibration_is_not_borrowed(tmp_path):
    messages = [camera("/a", COLOUR, "a")[0], *camera("/b", COLOUR, "b")]
    assert chosen(tmp_path / "a", messages, image="/a/image_raw").camera_info == ""


def test_the_nodes_parameter_file_is_read_and_the_command_line_wins(tmp_path):
    assert read_settings(resource("config", "detector.yaml")) == NodeSettings()
    (file := tmp_path / "robot.yaml").write_text(
        "/**: {ros__parameters: {use_sim_time: true, robot_radius: 1, rotation: 90}}\n"
        "planner: {ros__parameters: {min_score: 0.1}}\n"
        "front: {wiry_detector: {ros__parameters: {depth_scale: 1e-3, camera_height: 1}}}\n"
    )
    assert read_settings(file) == NodeSettings(rotation=90, depth_scale=0.001, camera_height=1.0)
    given = ["rotation:=180", "floor_frame=7", "min_score:=0.9", "heights:=[50, 99]"]
    settings = read_settings(file, given, min_score=0.7, heights=None)
    assert (settings.rotation, settings.floor_frame) == (180, "7")
    assert (settings.min_score, settings.heights) == (0.7, (50, 99))


@pytest.mark.parametrize("names", [("/**", "/**"), ("wiry_detector", "/wiry_detector")])
def test_a_section_that_comes_twice_is_merged_as_ros_does(tmp_path, names):
    (file := tmp_path / "joined.yaml").write_text(
        f"{names[0]}: {{ros__parameters: {{camera_height: 0.3, rotation: 90}}}}\n"
        f"{names[1]}: {{ros__parameters: {{rotation: 180}}}}\n"
    )
    assert read_settings(file) == NodeSettings(camera_height=0.3, rotation=180)


@pytest.mark.parametrize(
    ("text", "given", "cause"),
    [
        ("/**: {ros__parameters: {camera_hight: 1}}", [], "is it camera_height"),
        ("camera_height: 1", [], "no ros__parameters"),
        ("a: [", [], "not YAML"),
        ("a: 2026-13-45", [], "not YAML"),
        ("wiry_detector: {ros__parameters: {rotation: 90}, camera_height: 1}", [], "indent it"),
        (
            "/a/wiry_detector: {ros__parameters: {}}\n/b/wiry_detector: {ros__parameters: {}}",
            [],
            "keep one",
        ),
        ("/**: {ros__parameters: {}}", ["rotation"], "NAME:=VALUE"),
        ("/**: {ros__parameters: {}}", ["camera_height:=0,3"], "must be a number"),
    ],
)
def test_a_bad_parameter_is_named(tmp_path, text, given, cause):
    (tmp_path / "p.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_settings(tmp_path / "p.yaml", given)
