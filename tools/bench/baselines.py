"""The networks that a user would run instead, under OpenVINO on one thread."""

import statistics
import sys
from time import perf_counter, process_time

import cv2
import numpy as np
from scipy.special import expit

from tools.measuring import LOWEST_SCORE
from tools.settings import baseline
from wiry_detector import Detection, Detections

TIMED = ("yolo26n-seg-320-int8", "yolo26n-seg-640-int8", "yolo26n-320-int8", "yolov5n-320-int8")


class OpenVinoNetwork:
    """Only the network's run is timed: preparing its input and decoding its output are free."""

    def __init__(self, name: str, shape: tuple[int, int] | None = None) -> None:
        path = baseline(f"{name}.xml")
        # Importing OpenVINO reports the use to its makers, unless this package seems absent.
        sys.modules["openvino_telemetry"] = None
        import openvino

        core = openvino.Core()
        model = core.read_model(path, baseline(f"{name}.bin"))
        if shape:
            model.reshape([1, 3, *shape])
        # Pinning would hold the detector, which takes turns on this thread, to one core too.
        options = {"INFERENCE_NUM_THREADS": 1, "NUM_STREAMS": 1, "ENABLE_CPU_PINNING": False}
        self._request = core.compile_model(model, "CPU", options).create_infer_request()
        self._input = self._request.get_input_tensor().data
        self._seconds: list[float] = []
        self.cpu_seconds = 0.0

    def run(self, frame: np.ndarray) -> list[np.ndarray]:
        """The outputs, which hold until the next run."""
        size = self._input.shape[:1:-1]
        self._input[:] = cv2.dnn.blobFromImage(frame, 1 / 255, size, swapRB=True)
        start, cpu_start = perf_counter(), process_time()
        outputs = self._request.infer(share_outputs=True)
        self._seconds.append(perf_counter() - start)
        self.cpu_seconds += process_time() - cpu_start
        return list(outputs.values())

    @property
    def median(self) -> float:
        return statistics.median(self._seconds)


class Yolov5:
    """YOLOv5n with its published COCO weights, as a detector of boxes with empty masks."""

    name = "yolov5n-320-int8"
    labels = ("seat", "table")
    _CLASSES = (56, 60)  # COCO's chair and dining table
    _SIDE, _PADDING, _NMS_IOU = 320, 114, 0.45
    _ANCHORS = np.array(  # widths and heights, for strides 8, 16 and 32
        [
            [(10, 13), (16, 30), (33, 23)],
            [(30, 61), (62, 45), (59, 119)],
            [(116, 90), (156, 198), (373, 326)],
        ]
    )

    def __init__(self) -> None:
        # Square, so that an upright photo gets as many pixels as a wide one.
        self._network = OpenVinoNetwork(self.name, (self._SIDE, self._SIDE))

    def detect(self, image: np.ndarray) -> Detections:
        shape = image.shape[:2]
        scale = self._SIDE / max(shape)
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        square = np.full((self._SIDE, self._SIDE, 3), self._PADDING, np.uint8)
        top, left = (self._SIDE - np.array(small.shape[:2])) // 2
        square[top : top + small.shape[0], left : left + small.shape[1]] = small
        heads = sorted(self._network.run(square), key=lambda head: -head.size)
        rows = np.vstack([*map(self._decoded, heads, self._ANCHORS)])
        corners = ((rows[:, :4] - (left, top) * 2) / scale).clip(0, shape[::-1] * 2)
        boxes = np.c_[corners[:, :2], corners[:, 2:] - corners[:, :2]].tolist()
        no_mask = np.zeros((1, 1), bool), (0, 0), shape
        found = [
            Detection(label, scores[kept], tuple(boxes[kept]), *no_mask)
            for label, scores in zip(self.labels, rows[:, 4:].T.tolist(), strict=True)
            for kept in cv2.dnn.NMSBoxes(boxes, scores, LOWEST_SCORE, self._NMS_IOU)
        ]
        return Detections(found, shape)

    def _decoded(self, head: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """A row for each likely box: its two corners, then each label's score."""
        cells = head.reshape(len(anchors), -1, *head.shape[2:])
        anchor, y, x = np.nonzero(expit(cells[:, 4]) >= LOWEST_SCORE)
        values = expit(cells[anchor, :, y, x])
        centres = (2 * values[:, :2] - 0.5 + np.c_[x, y]) * (self._SIDE / head.shape[2])
        halves = 2 * values[:, 2:4] ** 2 * anchors[anchor]
        scores = values[:, 4:5] * values[:, 5:][:, self._CLASSES]
        return np.c_[centres - halves, centres + halves, scores]
