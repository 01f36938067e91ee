"""pip's installs, for a workstation and a robot, far from the checkout."""

import json
import os
import re
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

from test.checkout import ROOT, UNPRIVILEGED, USE_SHIPPED_FILES, build_wheel, make_read_only
from test.pages import commands

LOAD_PRESETS = """
from wiry_detector.util.resources import resource
from wiry_detector.training.presets import load_preset
for file in sorted(resource("config", "presets").iterdir(), key=lambda file: file.stem):
    load_preset(file.stem)
    print(file.stem)
"""


class Workstation:
    def __init__(self, folder, source):
        self.venv, self.work = folder / "venv", folder / "work"
        self.work.mkdir()
        venv.create(self.venv, with_pip=True)
        self.env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self.env["PATH"] = f"{self.venv}/bin:{os.environ['PATH']}"
        # Beside this coverage, which Ubuntu 22.04 has, numba fails to import.
        for wanted in ("coverage==6.2", source):
            self.run("pip", "install", "--quiet", "--no-compile", wanted)

    def run(self, *command, **variables):
        env = self.env | variables
        done = subprocess.run(command, cwd=self.work, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout + done.stderr

    def assert_whole(self, **variables):
        assert not list(self.venv.glob("lib/*/site-packages/torch*"))
        assert "Found a ladder" in self.run("wiry", "demo", **variables)
        replayed = self.run("wiry", "detect", "out/demo.mp4", "-o", "found.mcap", **variables)
        assert re.search(r"Frames: \d+; objects found: [1-9]", replayed)
        assert (self.work / "out" / "demo.mp4").stat().st_size > 100_000
        assert self.run("python", "-c", USE_SHIPPED_FILES).startswith(str(self.venv))
        presets = sorted(file.stem for file in ROOT.glob("config/presets/*"))
        assert self.run("python", "-c", LOAD_PRESETS).split() == presets


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    return Workstation(folder, build_wheel(folder))


def test_a_wheel_built_from_the_sdist(from_wheel, kernels):
    from_wheel.assert_whole(NUMBA_CACHE_DIR=kernels)


def test_the_last_commit_through_git(tmp_path, kernels):
    Workstation(tmp_path, f"git+{ROOT.as_uri()}").assert_whole(NUMBA_CACHE_DIR=kernels)


def test_a_warmed_read_only_install_compiles_nothing_for_any_method(from_wheel):
    stored = sorted(ROOT.glob("test/stored/*.npz"))
    warm_up = "python", "-m", "wiry_detector.warm_up", "ladder", *stored
    assert str(from_wheel.venv) in from_wheel.run(*warm_up, NUMBA_CACHE_DIR="")
    make_read_only(from_wheel.venv)
    assert all(file.stat().st_mode & 0o004 for file in from_wheel.venv.rglob("*"))

    # With no home either, compiling anything would bring a warning.
    homeless = {"HOME": "/dev/null", "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    printed = from_wheel.run(*UNPRIVILEGED, "wiry", "demo", **homeless)
    for model in stored:
        detect = "wiry", "detect", model.with_suffix(".png"), "-m", model, "-o", "found.json"
        printed += from_wheel.run(*UNPRIVILEGED, *detect, **homeless)
        assert json.loads((from_wheel.work / "found.json").read_text())["annotations"]
    assert "Found a ladder" in printed and "slower" not in printed

    # An image must not build without its kernels.
    with pytest.raises(AssertionError, match="could not be saved"):
        from_wheel.run(*warm_up[:4], **homeless | {"NUMBA_CACHE_DIR": "/dev/null"})


def test_the_robot_s_recipe_leaves_numpy_1_and_opencv_alone_and_is_enough(tmp_path, kernels):
    """The system has Jazzy's numpy, and Humble's coverage, beside which numba fails to import."""
    home, system, user = tmp_path / "venv", tmp_path / "system", tmp_path / "user"
    venv.create(home, system_site_packages=True, with_pip=True)
    python = home / "bin" / "python3"
    installed = "numpy==1.26.4", "opencv-python-headless==4.11.0.86", "scipy", "coverage==6.2"
    pip = [python, "-m", "pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--target", system, *installed], check=True)
    # As on a robot, the system's packages come after the user's.
    user_packages = Path(sysconfig.get_path("purelib", "posix_user", {"userbase": user}))
    user_packages.mkdir(parents=True)
    (user_packages / "system.pth").write_text(str(system))
    env = os.environ | {"PATH": f"{home}/bin:{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    env |= {"PYTHONUSERBASE": str(user), "NUMBA_CACHE_DIR": kernels}

    recipe = [line for line in commands("install.md", "On a robot") if "python3 -m" in line]
    assert len(recipe) == 2
    subprocess.run(["sh", "-ec", "\n".join(recipe)], cwd=tmp_path, env=env, check=True)
    added = {path.name.split("-")[0] for path in user.rglob("*.dist-info")}
    assert added == {"coverage", "llvmlite", "numba"}
    version = [python, "-c", "import numpy; print(numpy.__version__)"]
    assert subprocess.check_output(version, env=env) == b"1.26.4\n"
