"""A clean copy of the sources, to build without leaving anything in the real ones."""

import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Prints where the package was found, and what it can load from there.
USE_SHIPPED_FILES = """
from pathlib import Path
import wiry_detector
from wiry_detector.data.clip import Clip
from wiry_detector.resources import resource
assert len(Clip()) and resource("config", "presets", "default.yaml").is_file()
report = Path(wiry_detector.__file__).parent / "evaluation" / "report"
assert (report / "page.html").is_file() and (report / "page.css").is_file()
print(wiry_detector.__file__, *wiry_detector.Detector.load("ladder").labels)
"""


def copy_sources(target: Path) -> Path:
    for name in ("clip", "config", "launch", "models", "resource", "tools", "wiry_detector"):
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("package.xml", "pyproject.toml", "setup.cfg", "setup.py"):
        shutil.copy(ROOT / name, target)
    return target
