import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ("clip", "config", "launch", "models", "resource", "tools", "wiry_detector")


@pytest.mark.parametrize("flags", [[], ["--symlink-install"]], ids=["copied", "symlinked"])
def test_a_colcon_install_has_its_executables_and_finds_its_model(tmp_path, flags):
    source = tmp_path / "src" / "wiry_detector"
    for name in SOURCES:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("package.xml", "pyproject.toml", "setup.cfg", "setup.py"):
        shutil.copy(ROOT / name, source)
    paths = [path for path in os.environ["PYTHONPATH"].split(":") if Path(path) != ROOT]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": ":".join(paths)}, "check": True}
    subprocess.run([sys.executable, "-m", "colcon", "build", *flags], **options)

    install = tmp_path / "install" / "wiry_detector"
    for name in ("detector", "clip_player"):
        assert os.access(install / "lib" / "wiry_detector" / name, os.X_OK)
    assert (install / "share" / "wiry_detector" / "launch" / "demo.launch.xml").is_file()
    script = (
        "import wiry_detector as w; from wiry_detector.data.clip import Clip; "
        "print(w.__file__, *w.Detector.load('ladder').labels, len(Clip()))"
    )
    command = [
        "bash",
        "-c",
        'source install/setup.sh && exec "$0" -c "$1"',
        sys.executable,
        script,
    ]
    location, label, _ = subprocess.run(command, stdout=subprocess.PIPE, **options).stdout.split()
    assert location.decode().startswith(str(tmp_path)) and label == b"ladder"
