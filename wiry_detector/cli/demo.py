"""`wiry demo`: the built-in clip through the node's frame processor, with no ROS."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wiry_detector.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from wiry_detector.io.clip import Clip, ClipFrame


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for demo.mp4.")
    ] = Path("out"),
) -> None:
    """Find the ladder and the chairs in the built-in clip, and write an overlay video."""
    # Imported late, so that `wiry --help` need not wait for numba.
    from wiry_detector.io.clip import Clip
    from wiry_detector.io.video import write_video
    from wiry_detector.util.protection import output_file

    clip, video = Clip(), output / "demo.mp4"
    with output_file(video) as temporary:
        write_video(temporary, overlays(clip), clip.rate)
    typer.echo(f"Wrote {video}")


def overlays(clip: "Clip") -> Iterator["np.ndarray"]:
    """Each frame with what was found drawn on it. Raises at the end if no ladder was."""
    from wiry_detector.detector import Detector
    from wiry_detector.perception.camera import Camera
    from wiry_detector.perception.depth import DepthImage
    from wiry_detector.perception.frame import CameraFrame
    from wiry_detector.perception.geometry import FrameGeometry
    from wiry_detector.perception.mount import Mount
    from wiry_detector.perception.processor import FrameProcessor
    from wiry_detector.perception.settings import NodeSettings

    typer.echo("Loading the model; the first run also compiles its kernels.")
    processor = FrameProcessor(Detector.load(), NodeSettings())
    camera, mount = Camera(**clip.intrinsics), Mount.from_angles(clip.camera_height)

    def camera_frame(frame: "ClipFrame", stamp: float) -> CameraFrame:
        depth = DepthImage(frame.millimetres / 1000, camera.fitted(frame.millimetres.shape))
        return CameraFrame(frame.image, stamp, lambda _: FrameGeometry(camera, mount, depth))

    n_frames = Counter[str]()
    for index, frame in enumerate(clip.frames()):
        result = processor.process(camera_frame(frame, index / clip.rate))
        n_frames.update({one.detection.label for one in result.tracked})
        if index % 10 == 0:
            captions = ", ".join(one.caption for one in result.tracked)
            typer.echo(f"frame {index:2}: {captions or 'nothing'}")
        yield result.overlay()
    if not n_frames["ladder"]:
        raise InputError("no ladder was found in the built-in clip")
    for label, count in sorted(n_frames.items(), key=lambda item: (-item[1], item[0])):
        typer.echo(f"Found a {label} in {count} of {len(clip)} frames.")
