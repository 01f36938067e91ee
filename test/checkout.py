"""A clean copy of the sources, to build without leaving anything in the real ones."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# A prefix for commands. Without its capabilities, even root is held to the permissions of files.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
SHIPPED = [
    str(file.relative_to(ROOT))
    for pattern in ("config/**/*.*", "launch/*.xml", "models/*.*")
    for file in ROOT.glob(pattern)
]
# An entry of None makes Python take a package for absent.
HIDE_THE_COMMAND_LINE = """
import sys
absent = "PIL av jinja2 lz4 matplotlib mcap pycocotools pydantic rich rosbags typer zstandard"
sys.modules |= dict.fromkeys(absent.split())
"""
# Prints where the package was found, and what it can load from there.
USE_SHIPPED_FILES = f"""
from pathlib import Path
import wiry_detector
from wiry_detector.io.clip import Clip
from wiry_detector.util.resources import resource
assert len(Clip()) and all(resource(name).is_file() for name in {SHIPPED})
report = Path(wiry_detector.__file__).parent / "evaluation" / "report"
assert (report / "page.html").is_file() and (report / "page.css").is_file()
print(wiry_detector.__file__, *wiry_detector.Detector.load("ladder").labels)
"""


def copy_sources(target: Path) -> Path:
    packaged = ("clip", "config", "launch", "models", "resource", "wiry_detector")
    for name in (*packaged, "docs", "test", "tools"):
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("MANIFEST.in", "package.xml", "pyproject.toml", "setup.cfg", "setup.py"):
        shutil.copy(ROOT / name, target)
    return target


def build_wheel(folder: Path, *options: str) -> Path:
    """`build` makes an sdist, and the wheel from that."""
    sources = copy_sources(folder / "sources")
    subprocess.run([sys.executable, "-m", "build", *options, sources], check=True)
    return next(sources.glob("dist/*.whl"))


def build_workspace(workspace: Path, *flags: str, **variables: str) -> dict[str, str]:
    """Runs `colcon build`. Gives the environment of a shell that has sourced the result."""
    copy_sources(workspace / "src" / "wiry_detector")
    env = os.environ | variables
    env["PYTHONPATH"] = ":".join(p for p in env["PYTHONPATH"].split(":") if Path(p) != ROOT)
    colcon = [sys.executable, "-m", "colcon", "build", *flags]
    subprocess.run(colcon, cwd=workspace, env=env, check=True, stdout=subprocess.DEVNULL)
    script = ["sh", "-c", ". install/setup.sh && env --null"]
    listed = subprocess.check_output(script, cwd=workspace, env=env, text=True)
    return dict(entry.split("=", 1) for entry in listed.split("\0")[:-1])


def make_read_only(folder: Path) -> None:
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)


def heed_ctrl_c():
    """For a child process, since a shell's background job passes on that SIGINT is ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
