"""Time a frame on one thread, in turns with each baseline. Run it on an idle machine."""

import argparse
import os
import subprocess
import sys

import cv2
import numpy as np

from tools.bench import load_detector, print_title, processor
from tools.bench.baselines import TIMED, OpenVinoNetwork
from tools.bench.scoring import recorded_frames
from tools.measuring import checkerboard, noise, report
from tools.render.furniture import rack
from tools.render.meshes import Prop
from tools.render.room import Pose, random_room
from wiry_detector import Detector
from wiry_detector.evaluation.timing import Timing, time_in_turn
from wiry_detector.kernels.int8.instructions import INSTRUCTIONS
from wiry_detector.kernels.processor import CPU_FEATURES

RECORDINGS = ("corridor_robot", "corridor_drone", "office_robot", "lab_rgbd", "kitchen_rgbd")
HELD_TO_AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "", "ONEDNN_MAX_CPU_ISA": "AVX2"}


def footage(count: int) -> list[np.ndarray]:
    """So many frames of each recording, evenly spread, at 640x480."""
    return [
        cv2.resize(frames[number], (640, 480))
        for frames in map(recorded_frames, RECORDINGS)
        for number in np.linspace(0, len(frames) - 1, count, dtype=int)
    ]


def wall_of_shelves(distance: float) -> np.ndarray:
    room = random_room(np.full((8, 8, 3), 200, np.uint8), np.random.default_rng(0))
    one = Prop(rack(), (70, 60, 60))
    racks = [one.at(x, y) for x in (0, 0.6) for y in range(-4, 5)]
    return room.render(Pose(-distance, 0.3, 0.8), racks).image


def against(name: str, detector: Detector, frames: list[np.ndarray]) -> Timing:
    network = OpenVinoNetwork(name)
    (timing,) = time_in_turn([detector], frames, network, turn_length=1)
    report(f"{INSTRUCTIONS} kernels, in turns with {name}: ms", timing.median * 1e3)
    report("  its network alone: ms", network.median * 1e3)
    report("  times faster than it", network.median / timing.median)
    return timing


def other_inputs(detector: Detector, frames: list[np.ndarray]) -> None:
    """Each frame is followed by its variants, so that all meet the same machine."""
    variants = {
        "640x480": lambda frame: frame,
        "320x240": lambda frame: cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA),
        "1920x1080": lambda frame: cv2.resize(frame, (1920, 1080)),
        "3840x2160": lambda frame: cv2.resize(frame, (3840, 2160)),
        "grey": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY),
        "a view of RGB, reversed": lambda frame: frame[..., ::-1].copy()[..., ::-1],
        "a view of BGRA": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA)[..., :3],
    }
    images = [make(frame) for frame in frames for make in variants.values()]
    (timing,) = time_in_turn([detector], images)
    medians = np.median(timing.frame_seconds.reshape(len(frames), -1), axis=0)
    for name, seconds in list(zip(variants, medians, strict=True))[1:]:
        report(f"{name}: times the time of 640x480", seconds / medians[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=12, help="so many of each recording")
    parser.add_argument("--only", choices=TIMED, help="nothing but the turns with this baseline")
    options = parser.parse_args()
    frames, detector = footage(options.images), load_detector()
    if options.only:
        against(options.only, detector, frames)
        return
    print_title("Speed with masks, on one thread")
    print(f"{processor()}; the median of {len(frames)} frames of real footage at 640x480")
    for name in TIMED:
        timing = against(name, detector, frames)
    print(", ".join(f"{stage} {share:.0%}" for stage, share in timing.stage_shares.items()))
    if "avx2" in CPU_FEATURES:
        print("Both sides held to AVX2:", flush=True)
        command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--only", TIMED[0]]
        subprocess.run(command, env=os.environ | HELD_TO_AVX2, check=True)
    other_inputs(detector, frames[:: max(len(frames) // 15, 1)])

    patterns = {"noise": noise()}
    patterns |= {f"a checkerboard of {side} px": checkerboard(side) for side in (2, 8, 16, 32, 64)}
    patterns |= {f"a wall of shelves at {far} m": wall_of_shelves(far) for far in (2.5, 4, 6)}
    (timing,) = time_in_turn([detector], [*frames, *patterns.values()])
    real, made = np.split(timing.frame_seconds, [len(frames)])
    report("back to back: ms", np.median(real) * 1e3)
    for name, seconds in [
        ("the slowest real frame", real.max()),
        *zip(patterns, made, strict=True),
    ]:
        report(f"  {name}: times the median", seconds / np.median(real))


if __name__ == "__main__":
    main()
