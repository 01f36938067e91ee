import os
import subprocess
import sys

from test.checkout import USE_SHIPPED_FILES, copy_sources


def test_a_pip_install_finds_its_shipped_files(tmp_path):
    prefix = tmp_path / "prefix"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation"]
    sources = copy_sources(tmp_path / "sources")
    subprocess.run([*pip, "--ignore-installed", "--prefix", prefix, sources], check=True)
    assert next(prefix.rglob("bin/wiry")).is_file()

    packages = next(prefix.rglob("wiry_detector/resources.py")).parents[1]
    location, label = subprocess.check_output(
        [sys.executable, "-c", USE_SHIPPED_FILES],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(packages)},
        text=True,
    ).split()
    assert location.startswith(str(prefix)) and label == "ladder"
