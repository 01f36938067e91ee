"""`wiry doctor` on bags: a sound robot, and that robot with one fault after another."""

import shlex

import numpy as np
import pytest
from typer.testing import CliRunner

from test.transports import video, video_messages
from tools.bags import (
    DELAY,
    OPTICAL,
    START,
    Message,
    camera_info,
    clip_messages,
    compressed,
    header,
    image,
    write_bag,
)
from wiry_detector.cli.main import app
from wiry_detector.errors import InputError
from wiry_detector.io.recordings.mcap_writer import new

LEVEL, UNTURNED, UPSIDE_DOWN = (-0.5, 0.5, -0.5, 0.5), (0, 0, 0, 1), (0.5, 0.5, 0.5, 0.5)
PIXELS, WALL = np.zeros((24, 32, 3), np.uint8), np.full((24, 32), 2000, np.uint16)
SECOND = 10**9
LAUNCH = "ros2 launch wiry_detector detector.launch.xml"


def tf(parent, child, stamp=0, x=0.0, z=0.0, turn=UNTURNED):
    pose = new("geometry_msgs/TransformStamped", header=header(stamp, parent), child_frame_id=child)
    pose.transform.translation.x, pose.transform.translation.z = x, z
    quaternion = dict(zip("xyzw", map(float, turn), strict=True))
    pose.transform.rotation = new("geometry_msgs/Quaternion", **quaternion)
    return new("tf2_msgs/TFMessage", transforms=[pose])


def robot(
    camera="/camera",
    frame=OPTICAL,
    base="base_footprint",
    namespace="",
    mounting="/tf_static",
    height=0.3,
    turn=LEVEL,
    odometry=True,
    tf_delay=0.0,
    behind=0,
    info=(),
    depth=None,
    frames=range(20),
):
    """A camera at 10 Hz. `info` changes its CameraInfo, and None leaves that out."""
    if mounting == "/tf_static":
        yield Message(namespace + mounting, START, tf(base, frame, z=height, turn=turn))
    for number in frames:
        now = START + number * SECOND // 10
        stamp, arrival = now - behind * SECOND, now + DELAY
        moving = [tf("odom", base, now, x=0.01 * number)] * odometry
        moving += [tf(base, frame, now, z=height + 0.001 * number, turn=turn)] * (mounting == "/tf")
        yield from (Message(f"{namespace}/tf", now + int(tf_delay * SECOND), one) for one in moving)
        yield Message(f"{camera}/image_raw", arrival, image(PIXELS, stamp, frame))
        if depth is not None:
            yield Message(f"{camera}/depth/image", arrival + 1, image(depth, stamp, frame))
        if info is not None:
            calibration = camera_info(stamp, frame)
            for name, value in dict(info).items():
                setattr(calibration, name, value)
            yield Message(f"{camera}/camera_info", arrival + 2, calibration)


def matrix(focal, cx, cy):
    return {"k": np.array([focal, 0, cx, 0, focal, cy, 0, 0, 1], float)}


def renamed(messages, **names):
    for one in messages:
        last = one.topic.rpartition("/")[2]
        yield one._replace(topic=names.get(last, one.topic))


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    done.faults, done.warnings, done.launches, done.replays = (
        [line for line in lines if line.startswith(start)]
        for start in ("FAULT", "warning", "ros2 ", "wiry detect")
    )
    done.text = "\n".join(lines)
    return done


@pytest.fixture
def doctor(tmp_path):
    def check(*sources, options=()):
        messages = sorted((one for source in sources for one in source), key=lambda m: m.recorded)
        path = write_bag(tmp_path / f"run {len(list(tmp_path.iterdir()))}", messages)
        return run("doctor", path, *options)

    return check


def test_a_sound_bag_has_no_findings_and_gets_its_launch_line(doctor):
    done = doctor(robot(depth=WALL))
    assert done.exit_code == 0 and "0 faults, 0 warnings" in done.text
    assert "32x24 colour, 10.0 Hz, 20 ms old" in done.text and "0.30 m above the floor" in done.text
    topics = "image:=/camera/image_raw camera_info:=/camera/camera_info depth:=/camera/depth/image"
    assert done.launches[0].startswith(f"{LAUNCH} {topics}")


RECTIFIED = {"p": np.array([500.0, 0, 319.5, 0, 0, 500, 239.5, 0, 0, 0, 1, 0])}


@pytest.mark.parametrize(
    ("messages", "shown"),
    [
        (robot(frame="camera_link", turn=UNTURNED), "camera_link (a body frame)"),
        (robot("/robot1/camera", namespace="/robot1"), "namespace:=/robot1"),
        (robot("/camera", namespace="/robot1"), "namespace:=/robot1"),
        (robot(mounting="/tf"), "odom > base_footprint > camera_optical_frame"),
        (renamed(robot(info=RECTIFIED), image_raw="/camera/image_rect"), "65 degrees wide"),
        (robot(tf_delay=0.08), "0.30 m above"),
        ([*robot(), Message("/clock", START, new("rosgraph_msgs/Clock"))], "use_sim_time:=true"),
    ],
    ids=["body frame", "namespace", "only tf in one", "head", "rectified", "tf just after", "sim"],
)
def test_what_the_node_copes_with_is_no_finding(doctor, messages, shown):
    done = doctor(messages)
    assert done.exit_code == 0 and "0 faults, 0 warnings" in done.text and shown in done.text


OTHER_CAMERA = [Message("/tf_static", START, tf(OPTICAL, "depth_optical", x=0.05))]
FAULTS = {
    "base_link above the floor": (
        robot(base="base_link"),
        "floor's height is unknown",
        "floor_frame",
    ),
    "K of another resolution": (
        robot(info=matrix(312, 160, 120)),
        "centre at (160, 120)",
        "calibra",
    ),
    "centre outside": (robot(info=matrix(900, 960, 540)), "centre at (960, 540)", "calibra"),
    "identity K": (robot(info=matrix(1, 0, 0)), "cannot be that of a 640x480", "calibra"),
    "empty K": (robot(info=matrix(0, 0, 0)), "holds no calibration", "cameracalibrator"),
    "another shape": (
        robot(info=matrix(900, 640, 360) | {"width": 1280, "height": 720}),
        "1280x720",
        "resolution",
    ),
    "another camera's": (
        [*robot(info={"header": header(0, "depth_optical")}), *OTHER_CAMERA],
        "that of 'depth_optical'",
        "--camera-info",
    ),
    "no camera_info": (robot(info=None), "none came on /camera/camera_info", "driver"),
    "no frame_id": (robot(frame="", mounting=None), "has a frame_id", "frame_id"),
    "an hour behind": (robot(behind=3600), "3600.0 s behind the robot's clock", "chrony"),
    "an hour behind, no /tf": (robot(behind=3600, odometry=False), "3600.0 s behind", "chrony"),
    "no mounting": (robot(mounting=None), "does not join 'camera_optical_frame'", "/tf_static"),
    "another robot's tf": (
        [*robot("/a/camera", namespace="/b"), *robot("/b/camera", namespace="/b")],
        "no floor",
        "namespace:=/b",
    ),
    "optical in name only": (robot(turn=UNTURNED), "z points up", "rpy="),
    "under the floor": (robot(height=-0.1), "-0.10 m above", "true pose"),
    "late mounting": (robot(mounting="/tf", tf_delay=0.6), "older than the image", "delay"),
}


@pytest.mark.parametrize(("messages", "cause", "remedy"), FAULTS.values(), ids=FAULTS)
def test_each_fault_is_named_with_its_remedy(doctor, messages, cause, remedy):
    done = doctor(messages)
    assert done.exit_code == 1 and len(done.faults) == 1 and cause in done.faults[0], done.text
    following = done.text.partition(done.faults[0])[2].splitlines()[1]
    assert following.startswith("Remedy:") and remedy in following


def test_one_fault_hides_no_other(doctor):
    done = doctor(robot(info=matrix(1, 0, 0), behind=3600, turn=UNTURNED))
    assert [fault.split(":")[0] for fault in done.faults] == [
        "FAULT no distances or obstacles",
        "FAULT wrong mounting, so no distances",
        "FAULT wrong clock, so no distances",
    ]


WARNINGS = {
    "no odometry": robot(odometry=False),
    "floor's height is unknown": robot(base="base_link", depth=WALL),
    "check depth_scale": robot(depth=WALL // 1000),
    "no image came for 1.6 s": robot(frames=[*range(10), *range(25, 30)]),
    "of the images are lost": robot(frames=[n for n in range(40) if n % 3]),
    "-p rotation:=180": robot(turn=UPSIDE_DOWN),
}


@pytest.mark.parametrize(("text", "messages"), WARNINGS.items(), ids=WARNINGS)
def test_what_leaves_distances_is_a_warning(doctor, text, messages):
    done = doctor(messages)
    assert done.exit_code == 0 and text in done.text and done.warnings, done.text


def test_depth_that_cannot_be_used_does_not_stand_in_for_the_floor(doctor):
    done = doctor(robot(base="base_link", depth=0 * WALL))
    assert "floor's height" in done.faults[0] and "depth not used" in done.warnings[0]


def test_a_parameter_mends_a_fault_and_goes_into_the_commands(doctor, tmp_path):
    done = doctor(robot(base="base_link"), options=["-p", "floor_frame=base_link"])
    assert done.exit_code == 0 and done.launches[0].startswith("ros2 run wiry_detector detector")
    assert all(one.endswith("-p floor_frame:=base_link") for one in done.launches + done.replays)
    file = tmp_path / "my robot's.yaml"
    file.write_text("/**: {ros__parameters: {camera_height: 0.3}}")
    done = doctor(robot(base="base_link"), options=["--params-file", file])
    assert done.exit_code == 0 and shlex.split(done.launches[0])[-1] == f"params_file:={file}"


def test_the_printed_replay_gives_distances(doctor):
    (line,) = doctor(clip_messages(3)).replays
    assert " m" in run(*shlex.split(line)[1:], "-m", "ladder").text.partition("ladder")[2]


def test_several_cameras_share_a_line_and_each_keeps_its_own_depth_and_faults(doctor):
    done = doctor(
        robot("/cam/front", "front_optical"),
        robot("/cam/rear", "rear_optical", odometry=False, info=matrix(1, 0, 0), depth=WALL),
    )
    (line,) = done.launches
    assert "cameras:=front,rear image:=/cam/front/image_raw,/cam/rear/image_raw " in line
    assert "depth:=depth,/cam/rear/depth/image" in line.split()
    assert len(done.faults) == 1 and "FAULT" in done.text.partition("Camera /cam/rear")[2]


def test_a_remedy_for_one_of_several_cameras_can_be_followed(doctor):
    def cameras():
        return robot("/a", "a_optical"), robot("/b", "b_optical", odometry=False, turn=UPSIDE_DOWN)

    assert "give -p b.rotation:=180" in doctor(*cameras()).text
    done = doctor(*cameras(), options=["-p", "b.rotation:=180"])
    assert "0 faults, 0 warnings" in done.text and "-p cameras:=a,b " in done.launches[0]
    assert done.replays[0].endswith(
        "--cameras a,b --topic /a/image_raw,/b/image_raw -p b.rotation:=180"
    )


def test_the_cameras_of_a_parameter_file_are_the_ones_checked(doctor, tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text(
        "/**: {ros__parameters: {cameras: [rear, nose, left], nose: {image_topic: /usb/image_raw}}}"
    )
    cameras = (robot(f"/{name}", f"{name}_optical") for name in ("usb", "rear", "arm"))
    done = doctor(*cameras, options=["--params-file", file])
    assert "cameras:=rear,nose image:=/rear/image_raw,/usb/image_raw " in done.launches[0]
    assert len(done.faults) == 1 and "no images of the camera left" in done.faults[0]
    assert "/arm/image_raw not used" in done.text


@pytest.mark.parametrize("apart_by", ["topics", "frames"])
def test_two_robots_get_a_node_each(doctor, apart_by):
    def one(name):
        if apart_by == "topics":
            depth = WALL if name == "r1" else None
            return robot(f"/{name}/camera", namespace=f"/{name}", depth=depth)
        return robot(f"/{name}/camera", f"{name}/optical", f"{name}/base_footprint")

    done = doctor(one("r1"), one("r2"))
    assert [line.split()[-1] for line in done.launches] == ["namespace:=/r1", "namespace:=/r2"]
    assert "r1" not in done.launches[1]
    assert "0 faults, 0 warnings" in done.text


def test_a_stereo_camera_with_many_streams_is_one_camera(doctor):
    right = {"p": np.array([625.0, 0, 319.5, -75, 0, 625, 239.5, 0, 0, 0, 1, 0])}
    done = doctor(
        robot("/zed/left"),
        robot("/zed/rgb", odometry=False),
        robot("/zed/right", "right_optical", odometry=False, info=right),
        [
            Message("/zed/left/image_raw/compressed", START, compressed(PIXELS, START)),
            Message("/zed/left/image_mono", START, image(PIXELS[..., 0], START)),
            Message("/yolo/dbg_image", START, image(PIXELS, START, "")),
        ],
    )
    assert done.text.count("Camera /") == 1 and "image:=/zed/left/image_raw " in done.launches[0]
    assert "0 faults, 0 warnings" in done.text and "transports raw, compressed" in done.text
    assert "/zed/right/image_raw the second camera of a stereo pair" in done.text


def test_two_cameras_with_one_frame_are_pointed_out(doctor):
    done = doctor(robot("/front"), robot("/rear", odometry=False))
    assert len(done.warnings) == 2 and "names the frame" in done.warnings[0]


def test_an_option_that_names_a_topic_needs_a_lone_camera(doctor):
    assert "depth:=" not in doctor(robot(depth=WALL), options=["--depth", ""]).launches[0]
    with pytest.raises(InputError, match="choose with --topic: /a/image_raw, /b/image_raw"):
        doctor(robot("/a", "a_optical"), robot("/b", "b_optical"), options=["--depth", ""])


def test_only_the_first_seconds_are_read(doctor):
    def spoilt():
        yield from robot(frames=range(30))
        yield from robot(frames=range(30, 60), info=matrix(1, 0, 0))

    assert doctor(spoilt(), options=["--seconds", 2]).exit_code == 0
    assert "% of the images" in doctor(spoilt(), options=["--seconds", 6]).faults[0]


def test_of_a_bag_with_large_splits_only_the_first_is_opened(tmp_path, monkeypatch):
    folder = write_bag(tmp_path / "run", sorted(robot(), key=lambda one: one.recorded))
    next(folder.glob("*.mcap")).rename(folder / "run_0.mcap")
    (folder / "run_1.mcap").write_text("damaged")
    assert "run_1.mcap is not an MCAP file" in run("doctor", folder).text
    monkeypatch.setattr("wiry_detector.doctor.bag_check._LARGE_SPLIT", 1000)
    assert "0 faults, 0 warnings" in run("doctor", folder).text


def test_video_is_examined_and_the_node_s_need_of_raw_images_is_named(doctor):
    done = doctor(video_messages(video("libx264")))
    assert "64x48 colour" in done.text and "decodes H.264, but the node does not" in done.text


def test_images_that_do_not_decode_are_a_fault(doctor):
    broken = (one._replace(data=b"junk") if "image" in one.topic else one for one in robot())
    assert "dropped a frame" in doctor(broken).faults[0]


def test_a_frame_s_name_cannot_steer_the_terminal(doctor):
    done = doctor(robot(frame="a\x1b[2Jb"))
    assert r"a\x1b[2Jb" in done.text and "\x1b" not in done.text


def test_bad_input_is_refused_in_a_line(doctor, tmp_path, monkeypatch):
    (tmp_path / "clip.mp4").touch()
    monkeypatch.setattr("wiry_detector.cli.doctor.find_spec", lambda name: None)
    for arguments, said in (
        ([tmp_path / "gone"], "no such file"),
        ([tmp_path / "clip.mp4"], "is not a bag"),
        (["--seconds", "0"], "--seconds must be"),
        ([], "ROS 2 is not sourced"),
    ):
        with pytest.raises(InputError, match=said):
            run("doctor", *arguments)
    with pytest.raises(InputError, match="holds no images"):
        doctor(OTHER_CAMERA)
    with pytest.raises(InputError, match="its image topics: /camera/image_raw"):
        doctor(robot(), options=["--topic", "/other"])
