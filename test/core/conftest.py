import itertools
import subprocess
import sys
from pathlib import Path

import pytest

from test.core import drawn
from wiry_detector import Detector
from wiry_detector.data.clip import Clip

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def wiry():
    """Runs the real command."""

    def run(*arguments, prefix=()):
        command = [*prefix, sys.executable, "-m", "wiry_detector.cli.main", *map(str, arguments)]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)

    return run


@pytest.fixture(scope="session")
def frame():
    """A 640 x 480 room with a whole ladder. Copy it before changing it."""
    return next(itertools.islice(Clip().frames(), 2, None)).image


@pytest.fixture
def detector():
    return Detector.load("ladder")


@pytest.fixture(scope="session")
def trestles(tmp_path_factory, wiry):
    """A folder with a labelled set, a quick preset, and the model.npz trained from them."""
    folder = tmp_path_factory.mktemp("trestles")
    drawn.write_set(folder, 14)
    (folder / "quick.yaml").write_text(drawn.QUICK_PRESET)
    done = wiry("train", folder, "-o", folder / "model.npz", "--preset", folder / "quick.yaml")
    assert done.returncode == 0, done.stderr
    return folder
