"""Builds the package, for colcon and for pip."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "wiry_detector"
MANIFEST = ElementTree.parse("package.xml")

shipped = [
    (f"share/{NAME}/{file.parent}", [str(file)])
    for folder in ("clip", "config", "launch", "models")
    for file in sorted(Path(folder).rglob("*"))
    if file.is_file()
]

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={"": ["*.css", "*.html"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *shipped,
    ],
    # For a workstation. colcon installs none of these: a robot gets package.xml's shorter list.
    # `make test-oldest` runs on exactly these versions.
    install_requires=[
        "av>=17",
        # numba fails to import if it finds an older one, as among a system's own packages.
        "coverage>=7.6.1",
        "jinja2>=3.0.3",
        "lz4>=4",
        "mapbox-earcut>=1",
        "lightgbm>=4",
        "matplotlib>=3.7",
        "mcap>=1.2.2",
        # 0.58.0 accepts numpy 1.21, then refuses to import. The kernel cache uses numba's private
        # parts, so a new minor release is allowed only once the tests have passed on it.
        "numba>=0.56.4,!=0.58.0,<0.69",
        "numpy>=1.21.5",
        "opencv-python-headless>=4.5.4.60",
        "pillow>=10.1",
        "pycocotools>=2.0.7",
        "pydantic>=2",
        "pyyaml>=6",
        "rich>=13",
        "rosbags>=0.11",
        "scikit-learn>=1.3",
        "scipy>=1.8",
        "threadpoolctl>=3.1",
        "trimesh>=4.6",
        "typer>=0.16",
        "zstandard>=0.20",
    ],
    extras_require={
        "bench": ["onnxruntime", "openvino"],
        "fleet": ["distributed"],
        "indoor": ["onnx", "torch>=2.5", "transformers"],
        "sam": ["torch", "transformers>=4.40"],
        "test": ["pytest"],
        "dev": [
            "build",
            "coverage>=7.10",  # the first that follows child processes by a setting
            "distributed",
            "hypothesis",
            "import-linter>=2.6",
            "mypy",
            "onnx",
            "ruff",
            "selenium",
            "setuptools>=70.1",
            "types-PyYAML",
            "uv",
        ],
    },
    entry_points={
        "console_scripts": [
            f"wiry = {NAME}.cli.main:main",
            f"detector = {NAME}.ros.main:detector",
            f"clip_player = {NAME}.ros.main:clip_player",
            f"doctor = {NAME}.ros.doctor:main",
            f"when_ready = {NAME}.ros.when_ready:main",
        ]
    },
)
