import cv2
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from wiry_detector.cli.demo import demo
from wiry_detector.errors import InputError
from wiry_detector.io.clip import Clip, ClipFrame
from wiry_detector.util.resources import resource


def test_the_clip_is_small_and_whole():
    assert sum(file.stat().st_size for file in resource("clip").iterdir()) <= 3_000_000
    frames = list(Clip().frames())
    assert len(frames) == len(Clip())
    assert frames[0].distance > 4 > 2 > frames[-1].distance


def test_the_demo_finds_the_ladder_and_leaves_a_video(tmp_path):
    app = typer.Typer()
    app.command()(demo)
    result = CliRunner().invoke(app, ["-o", str(tmp_path / "new")])
    assert result.exit_code == 0 and "ladder #1" in result.output
    assert "Found a ladder in" in result.output and "Found a seat in" in result.output
    video = cv2.VideoCapture(str(tmp_path / "new" / "demo.mp4"))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) == len(Clip())


def test_the_demo_fails_if_it_finds_nothing_and_keeps_the_old_video(tmp_path, monkeypatch):
    demo(tmp_path)
    old = (tmp_path / "demo.mp4").read_bytes()
    blank = ClipFrame(np.zeros((480, 640, 3), np.uint8), np.zeros((240, 320), np.uint16), 0.0)
    monkeypatch.setattr(Clip, "frames", lambda _: iter([blank] * 3))
    with pytest.raises(InputError, match="no ladder was found"):
        demo(tmp_path)
    assert (tmp_path / "demo.mp4").read_bytes() == old
