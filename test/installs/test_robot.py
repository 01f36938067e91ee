"""The robot's recipe, and colcon's workspaces."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from test.checkout import ROOT, UNPRIVILEGED, build_workspace, make_read_only
from test.pages import commands

# An entry of None makes Python take a package for absent.
HIDE_THE_COMMAND_LINE = """
import sys
sys.modules |= dict.fromkeys(
    "PIL av jinja2 lz4 matplotlib mcap pycocotools pydantic rich rosbags typer zstandard".split()
)
"""


def pip_install(python, *arguments):
    subprocess.run([python, "-m", "pip", "install", "-q", "--no-compile", *arguments], check=True)


def test_the_recipe_leaves_numpy_1_and_opencv_alone_and_is_enough_to_detect(tmp_path, kernels):
    """The system has Jazzy's numpy, and Humble's coverage, beside which numba fails to import."""
    home, system, user = tmp_path / "venv", tmp_path / "system", tmp_path / "user"
    venv.create(home, system_site_packages=True, with_pip=True)
    python = home / "bin" / "python3"
    installed = "numpy==1.26.4", "opencv-python-headless==4.11.0.86", "scipy", "coverage==6.2"
    pip_install(python, "--target", system, *installed)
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


@pytest.mark.parametrize(
    ("flags", "pytest_version", "runtime_only"),
    [([], "6.2.5", True), (["--symlink-install"], "7.4.4", False)],
    ids=["copied, runtime only, Humble's pytest", "symlinked, Jazzy's pytest"],
)
def test_the_node_starts_and_colcon_test_passes(
    tmp_path, kernels, flags, pytest_version, runtime_only
):
    workspace, overlay = tmp_path / "workspace", tmp_path / "overlay"
    pip_install(sys.executable, "--target", overlay, f"pytest=={pytest_version}")
    if runtime_only:
        (overlay / "sitecustomize.py").write_text(HIDE_THE_COMMAND_LINE)
    env = build_workspace(
        workspace,
        *flags,
        PYTHONPATH=f"{overlay}:{os.environ['PYTHONPATH']}",
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",  # those installed may need a newer pytest
        NUMBA_CACHE_DIR=kernels,
    )
    make_read_only(workspace / "install")

    executable = workspace / "install" / "wiry_detector" / "lib" / "wiry_detector" / "detector"
    options = {"cwd": workspace, "env": env, "text": True}
    with subprocess.Popen([*UNPRIVILEGED, executable], stderr=subprocess.PIPE, **options) as node:
        ready = any("ready:" in line for line in node.stderr)
        node.terminate()
    assert ready and node.returncode == 0

    subprocess.run(["chmod", "-R", "u+w", workspace], check=True)
    colcon = [sys.executable, "-m", "colcon", "test", "--return-code-on-test-failure"]
    done = subprocess.run(colcon, **options)
    log = (workspace / "log" / "latest_test" / "wiry_detector" / "stdout.log").read_text()
    print(log)
    assert done.returncode == 0 and f"pytest-{pytest_version}" in log
    assert "test/ros/test_cameras.py ." in log and "test/core" not in log
    assert ("needs the command line's packages" in log) == runtime_only
