"""Times a model of one of the papers against a network in ONNX Runtime."""

import numpy as np

from tools.measuring import report
from tools.settings import baseline
from wiry_detector import Detector
from wiry_detector.evaluation.timing import TURN, OnnxBaseline, time_in_turn


def onnx_baseline() -> OnnxBaseline:
    return OnnxBaseline(baseline("yolo26n-seg.onnx"))


def against_baseline(
    name: str, detector: Detector, frames: list[np.ndarray], turn_length: int = TURN
) -> None:
    network = onnx_baseline()
    (timing,) = time_in_turn([detector], frames, network, turn_length)
    report(f"{name}: ms", timing.median * 1e3)
    report(f"{name}: the baseline's ms", network.median * 1e3)
    report(f"{name}: times faster", network.median / timing.median)
    print("  " + ", ".join(f"{stage} {share:.0%}" for stage, share in timing.stage_shares.items()))
