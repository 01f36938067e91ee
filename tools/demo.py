"""Plays the built-in clip to the real node, prints its results, and writes an overlay video."""

import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import rclpy
from vision_msgs.msg import Detection2D, Detection3D

from tools.rig import NodeProcess, Peer, wait_for
from wiry_detector.io.clip import Clip
from wiry_detector.io.messages import decode_image
from wiry_detector.util.atomic import replacing


def describe(detection: Detection2D) -> str:
    result, box = detection.results[0], detection.bbox
    ranged = result.pose.covariance[0] >= 0
    return (
        f"{result.hypothesis.class_id} #{detection.id}, score {result.hypothesis.score:.2f}, "
        f"{box.size_x:.0f}x{box.size_y:.0f} px, "
        + (f"{result.pose.pose.position.z:.2f} m ahead" if ranged else "distance unknown")
    )


def describe_object(remembered: Detection3D) -> str:
    centre, size = remembered.bbox.center.position, remembered.bbox.size
    return (
        f"{remembered.results[0].hypothesis.class_id} #{remembered.id} at "
        f"x {centre.x:.2f} m, y {centre.y:.2f} m, {size.z:.2f} m tall"
    )


def save(path: Path, frames: list[np.ndarray], rate: float) -> None:
    if find_spec("av"):
        from wiry_detector.io.video import write_video

        write_video(path, frames, rate)
        return
    print("PyAV is not installed beside this ROS, so the video is for VLC or mpv, not a browser.")
    with replacing(path) as temporary:
        codec, size = cv2.VideoWriter.fourcc(*"mp4v"), frames[0].shape[1::-1]
        writer = cv2.VideoWriter(str(temporary), codec, rate, size)
        for frame in frames:
            writer.write(frame)
        writer.release()


def main(folder: Path) -> None:
    clip = Clip()
    rclpy.init()
    print("Starting the node; the first run also compiles its kernels.", flush=True)
    with NodeProcess() as node, Peer(node.namespace) as peer:
        peer.listen("detections")
        peer.listen("debug_image")
        peer.listen("objects")
        arrays, overlays = peer.received["detections"], peer.received["debug_image"]
        node.wait_until_ready()
        with NodeProcess(executable="clip_player", namespace=node.namespace):
            for index in range(0, len(clip), 10):
                wait_for(lambda index=index: len(arrays) > index, "detections")
                found = "; ".join(map(describe, arrays[index].detections))
                print(f"frame {index:2}: {found or 'nothing'}", flush=True)
            wait_for(lambda: min(len(arrays), len(overlays)) >= len(clip), "the clip's end")
            objects = peer.received["objects"][-1]

    print(f"Remembered as obstacles, in {objects.header.frame_id}:")
    for remembered in objects.detections:
        print(f"  {describe_object(remembered)}")

    n_found = sum(
        any(one.results[0].hypothesis.class_id == "ladder" for one in array.detections)
        for array in list(arrays)[: len(clip)]
    )
    if n_found == 0:
        sys.exit("The node found no ladder in the built-in clip.")
    video = folder / "demo.mp4"
    save(video, [decode_image(one) for one in list(overlays)[: len(clip)]], clip.rate)
    print(f"Found a ladder in {n_found} of {len(clip)} frames. Wrote {video}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
