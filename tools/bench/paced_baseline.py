"""Runs a baseline at a camera's rate for tools/bench/node.py, whose Python has ROS and no OpenVINO.

Each line of input is a number of frames, and is answered with their CPU seconds.
"""

import sys

import cv2

from tools.bench.baselines import OpenVinoNetwork
from tools.measuring import noise, paced


def main() -> None:
    cv2.setNumThreads(1)
    network, frame = OpenVinoNetwork(sys.argv[1]), noise()
    for line in sys.stdin:
        before = network.cpu_seconds
        for _ in paced(float(sys.argv[2]), int(line)):
            network.run(frame)
        print(network.cpu_seconds - before, flush=True)


if __name__ == "__main__":
    main()
