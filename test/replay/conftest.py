import subprocess
import sys
from types import SimpleNamespace

import pytest

from test.checkout import ROOT, heed_ctrl_c
from tools.bags import clip_messages, write_bag
from wiry_detector.cli.main import app
from wiry_detector.errors import InputError


@pytest.fixture
def wiry(capsys):
    """Runs a command in this process. `error` is what it would exit with 1 for, or empty."""

    def run(*arguments):
        error = ""
        try:
            app(list(map(str, arguments)), standalone_mode=False)
        except InputError as raised:
            error = str(raised)
        return SimpleNamespace(error=error, **capsys.readouterr()._asdict())

    return run


@pytest.fixture
def start_wiry():
    """Starts the real command."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "wiry_detector.cli.main", *map(str, arguments)]
        started.append(
            subprocess.Popen(
                command, cwd=ROOT, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.terminate()
        process.wait()


@pytest.fixture(scope="session")
def clip_bag(tmp_path_factory):
    """Twelve frames of the built-in clip, with depth, CameraInfo and the camera's mounting."""
    return write_bag(tmp_path_factory.mktemp("clip") / "run", clip_messages(12))
