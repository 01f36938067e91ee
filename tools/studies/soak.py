"""Runs the node through bad frames, restarts, pauses and model changes, and watches its memory."""

import argparse
import itertools
import time
from array import array

import cv2
import psutil
import rclpy
from rclpy.node import PublisherEventCallbacks
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from tools.measuring import report
from tools.rig import NodeProcess, Peer, header_at, odometry
from wiry_detector.io.clip import Clip
from wiry_detector.perception.camera import Camera
from wiry_detector.ros.clip_player import info_message, level_camera_transform
from wiry_detector.ros.conversions import TOPICS, image_message
from wiry_detector.ros.transform_listener import LATCHED
from wiry_detector.util.resources import resource

# The camera restarts after each pass of the clip, as the next of these.
CAMERAS = [
    (Image, 5, (640, 480)),
    (CompressedImage, qos_profile_sensor_data, (960, 720)),
    (Image, qos_profile_sensor_data, (320, 240)),
    (CompressedImage, 5, (640, 480)),
]
SHIPPED = str(resource("models", "indoor.npz"))
MODELS = ["ladder", ["ladder", SHIPPED], "missing.npz", SHIPPED]


def play(peer: Peer, clip: Clip, camera: tuple, rate: float) -> None:
    """One pass, with stamps that start again and every tenth frame cut off."""
    kind, qos, size = camera
    # An event handler would keep the publisher, and so its type, alive into the next pass.
    quiet = PublisherEventCallbacks(use_default_callbacks=False)
    images = peer.create_publisher(kind, "image", qos, event_callbacks=quiet)
    depths = peer.create_publisher(Image, "depth", qos, event_callbacks=quiet)
    infos = peer.create_publisher(CameraInfo, "camera_info", qos, event_callbacks=quiet)
    poses = peer.create_publisher(TFMessage, "tf", 5, event_callbacks=quiet)
    for index, frame in enumerate(clip.frames()):
        poses.publish(odometry(100 + index / rate, *clip.poses[index]))
        header, pixels = header_at(100 + index / rate), cv2.resize(frame.image, size)
        if kind is Image:
            message = image_message(pixels, header)
        else:
            data = array("B", cv2.imencode(".jpg", pixels)[1].tobytes())
            message = CompressedImage(header=header, format="jpeg", data=data)
        if index % 10 == 9:
            message.data = message.data[:1000]
        infos.publish(info_message(Camera(**clip.intrinsics), header))
        depths.publish(image_message(frame.millimetres, header))
        images.publish(message)
        time.sleep(1 / rate)
    for publisher in (images, depths, infos, poses):
        peer.destroy_publisher(publisher)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--rate", type=float, default=10, help="frames a second")
    options = parser.parse_args()
    clip, memory = Clip(), []
    rclpy.init()
    with NodeProcess() as node, Peer(node.namespace) as peer:
        for name in TOPICS:
            peer.listen(name, lambda _: None)
        mounting = peer.create_publisher(TFMessage, "tf_static", LATCHED)
        mounting.publish(level_camera_transform(clip.camera_height))
        node.wait_until_ready()
        process, start = psutil.Process(node.process.pid), time.monotonic()
        for camera, model in zip(itertools.cycle(CAMERAS), itertools.cycle(MODELS)):
            if peer.set("model", model).successful == (model == "missing.npz"):
                raise SystemExit(f"the wrong answer to model {model}:\n{node.log}")
            for enabled in (False, True):
                peer.call(SetBool, "enable", data=enabled)
            play(peer, clip, camera, options.rate)
            # Without the pages of files: the system may reclaim those, which would hide a leak.
            pages = process.memory_info()
            memory.append((time.monotonic() - start, (pages.rss - pages.shared) / 1e6))
            if node.process.poll() is not None:
                raise SystemExit(f"the node crashed:\n{node.log}")
            if memory[-1][0] > 60 * options.minutes:
                break
        figures = peer.figures()
    print(
        f"No crash in {memory[-1][0] / 60:.1f} minutes of {len(memory)} restarts and model changes"
    )
    print({key: value for key, value in figures.items() if key.startswith("frames")})
    print("private MB:", *(f"{megabytes:.0f}" for _, megabytes in memory))
    first_minute = max(megabytes for at, megabytes in memory if at <= 60)
    report("most private MB in the first minute", first_minute)
    later = max(megabytes for at, megabytes in memory if at > min(60, memory[-1][0] / 2))
    report("growth of the most after it, MB", later - first_minute)


if __name__ == "__main__":
    main()
