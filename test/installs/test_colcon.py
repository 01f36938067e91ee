"""colcon's workspaces, tested with the pytest of each distribution, which make fetches."""

import os
import shutil
import subprocess
import sys

import pytest

from test.checkout import HIDE_THE_COMMAND_LINE, ROOT, UNPRIVILEGED, build_workspace, make_read_only


@pytest.mark.parametrize(
    ("flags", "pytest_version", "runtime_only"),
    [([], "6.2.5", True), (["--symlink-install"], "7.4.4", False)],
    ids=["copied, runtime only, Humble's pytest", "symlinked, Jazzy's pytest"],
)
def test_the_node_starts_and_colcon_test_passes(
    tmp_path, kernels, flags, pytest_version, runtime_only
):
    workspace, overlay = tmp_path / "workspace", tmp_path / "overlay"
    shutil.copytree(ROOT / ".versions" / f"pytest-{pytest_version}", overlay)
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
    colcon += ["--event-handlers", "console_direct+"]
    done = subprocess.run(colcon, stdout=subprocess.PIPE, **options)
    log = done.stdout
    print(log)
    assert done.returncode == 0 and f"pytest-{pytest_version}" in log
    assert "test/ros/test_lifecycle.py ." in log and "test/training" not in log
    assert ("needs the command line's packages" in log) == runtime_only
