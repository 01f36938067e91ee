"""The ways in which the node ends up on a robot."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from test.checkout import HIDE_THE_COMMAND_LINE, ROOT, USE_SHIPPED_FILES, build_workspace
from test.ros.robot import LADDER


@pytest.mark.parametrize("flags", [[], ["--symlink-install"]], ids=["copied", "symlinked"])
def test_a_colcon_install_has_its_executables_and_finds_its_files(tmp_path, flags):
    env = build_workspace(tmp_path, *flags)
    install = tmp_path / "install" / "wiry_detector"
    for name in ("detector", "clip_player", "doctor", "when_ready"):
        assert os.access(install / "lib" / "wiry_detector" / name, os.X_OK)
    assert (install / "share" / "wiry_detector" / "launch" / "demo.launch.xml").is_file()
    command = [sys.executable, "-c", USE_SHIPPED_FILES]
    location, label = subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()
    assert location.startswith(str(tmp_path)) and label == "ladder"


def test_the_tests_that_colcon_runs_import_only_a_robot_s_packages():
    collect = f"{HIDE_THE_COMMAND_LINE}import pytest; sys.exit(pytest.main(['--co', '-q']))"
    done = subprocess.run([sys.executable, "-c", collect], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and "test/perception" in done.stdout, done.stdout[-3000:]


def test_the_node_works_with_numpy_2_from_pip_over_its_ros(start):
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    newest = (ROOT / ".venv").resolve() / "lib" / version / "site-packages"
    if not any(newest.glob("numpy-2*")):
        pytest.skip("needs the numpy 2 that `make venv` installs")
    robot = start(env={"PYTHONPATH": f"{newest}:{os.environ['PYTHONPATH']}"})
    robot.listen("mask")
    assert str(newest / "numpy") in Path(f"/proc/{robot.node.process.pid}/maps").read_text()
    assert 255 in robot.show(LADDER, output="mask").data
