"""`wiry detect --cameras` on a bag of two cameras that see one ladder."""

import json

import av
import cv2
import pytest
from mcap.reader import make_reader

from tools import bags
from tools.bags import PERIOD, START, Message

N_FRAMES = 6
PARAMETERS = """/**:
  ros__parameters:
    cameras: [front, rear]
    front: {max_rate: 1000}
    rear: {rotation: 180, image_topic: /usb/image_raw}
    spare: {rotation: 90}
    other_node: {gain: 3}
"""


def messages():
    """The second camera is upside down and half the size, and its frames come 0.6 s late."""
    frame, mountings = bags.clip_frames(21)[-1], bags.mounting()
    mountings.transforms += bags.mounting().transforms
    mountings.transforms[1].child_frame_id = "usb_optical"
    turn = mountings.transforms[1].transform.rotation
    turn.x, turn.y, turn.z, turn.w = 0.5, 0.5, 0.5, 0.5
    small = cv2.resize(frame.image, (320, 240), interpolation=cv2.INTER_AREA)[::-1, ::-1]
    yield Message("/tf_static", START, mountings)
    yield Message("/robot/front/camera_info", START, bags.camera_info(START))
    yield Message("/usb/camera_info", START, bags.camera_info(START, "usb_optical"))
    for stamp in range(START, START + N_FRAMES * PERIOD, PERIOD):
        yield Message("/tf", stamp, bags.odometry(stamp, 1.0))
        yield Message("/robot/front/image_raw", stamp + 1, bags.image(frame.image, stamp))
        yield Message("/robot/front/depth", stamp + 2, bags.image(frame.millimetres, stamp))
        yield Message("/usb/image_raw", stamp + 6 * 10**8, bags.image(small, stamp, "usb_optical"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cameras")
    bags.write_bag(folder / "run", sorted(messages(), key=lambda one: one.recorded))
    (folder / "robot.yaml").write_text(PARAMETERS)
    return folder


@pytest.fixture
def detect(wiry, folder, tmp_path):
    def run(name, *options):
        options = "-m", "ladder", "--params-file", folder / "robot.yaml", *options
        error = wiry("detect", folder / "run", "-o", tmp_path / name, *options).error
        path = tmp_path / name
        return json.loads(path.read_text()) if path.suffix == ".json" else path, error

    return run


def test_the_ladder_is_one_object_and_each_camera_has_its_own_inputs(detect):
    found, error = detect("found.json")
    (recording,) = found["recordings"]
    assert not error and not recording["notes"]
    assert recording["topics"]["front/depth"] and "rear/depth" not in recording["topics"]
    cameras = {image["id"]: image["camera"] for image in found["images"]}
    assert sorted(cameras.values()) == ["front"] * N_FRAMES + ["rear"] * N_FRAMES
    sure = {(cameras[one["image_id"]], one["track_id"]) for one in found["annotations"]}
    assert {("front", 1), ("rear", 1)} <= sure


def test_an_mcap_has_the_nodes_topics_and_a_video_has_tiles(detect):
    with open(detect("found.mcap", "--only", "mask", "--only", "obstacles")[0], "rb") as file:
        topics = {one.topic for one in make_reader(file).get_summary().channels.values()}
    ours = {f"/wiry_detector/{name}" for name in ("front/mask", "rear/mask", "obstacles")}
    assert topics == ours | {"/tf", "/tf_static"}
    with av.open(detect("overlay.mp4")[0]) as video:
        *_, last = (one.to_ndarray(format="gray") for one in video.decode(video=0))
    assert last.shape == (480, 1280) and min(last[:, :640].std(), last[:, 640:].std()) > 10


def test_a_missing_camera_is_named_and_the_others_are_read_at_their_rates(detect):
    found, error = detect("found.json", "--cameras", "front,left", "-p", "front.max_rate:=0.1")
    assert "no images of the camera left" in error
    assert [one["camera"] for one in found["images"]] == ["front"]
    assert found["recordings"][0]["notes"] == [f"max_rate skipped {N_FRAMES - 1} frames"]


def test_one_topic_takes_its_cameras_parameters(detect):
    found, error = detect("found.json", "--topic", "/usb/image_raw")
    assert not error and found["parameters"]["rotation"] == 180
    assert len(found["images"]) == N_FRAMES and "camera" not in found["images"][0]
