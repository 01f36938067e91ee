"""Downloads the starting weights, and the photos that sources/ lists, from public repositories.

A file in sources/ gives each photo's path, width and height under its `owner/name@commit`. Then
come its model-labelled boxes as class, x, y, width, height and crowd, unless its labels are COCO's.
Its `folders` stand for all their photos that no file lists, at one size. The names under `without`
are those of test photos.
"""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from tools.models.indoor.architecture import CLASSES
from tools.models.indoor.photos import sources
from tools.settings import data
from wiry_detector.datasets.coco import CocoWriter
from wiry_detector.util.atomic import replacing

LOCAL = "WIRY_DATA"
WEIGHTS = "hpc203/picodet-onnxruntime@dfe4d6cd0a18cd4126ee381e81df8a0b1e6ad97b"
COCO_LABELS = "jhoowy/Capstone-Project@759d05abe2dd50b7b0654677a08d1df997a49dc6"
# COCO's chair and dining table; its bench and bicycle count neither way.
COCO_CLASSES = {"56": ("seat", 0), "60": ("table", 0), "13": ("seat", 1), "1": ("cart", 1)}


class Repositories:
    def __init__(self, folder: Path) -> None:
        self._git = ["git", f"--git-dir={folder}"]
        self._commits: set[str] = set()
        subprocess.run(["git", "init", "--quiet", "--bare", folder], check=True)

    def read(self, origin: str, path: str) -> bytes | None:
        """None if that commit has no such file."""
        if origin == LOCAL:
            return data(path).read_bytes()
        return self._run("cat-file", "blob", f"{self._fetched(origin)}:{path}").stdout or None

    def photos_in(self, origin: str, folder: str) -> list[str]:
        if origin == LOCAL:
            return [f"{folder}/{path.name}" for path in sorted(data(folder).glob("*.jpg"))]
        listing = self._run("ls-tree", "--name-only", self._fetched(origin), f"{folder}/").stdout
        return [path for path in listing.decode().splitlines() if path.endswith(".jpg")]

    def _fetched(self, origin: str) -> str:
        name, commit = origin.split("@")
        if commit not in self._commits and self._run("cat-file", "-e", commit).returncode:
            fetch = "fetch", "--depth=1", f"https://github.com/{name}", commit
            subprocess.run([*self._git, *fetch], check=True)
        self._commits.add(commit)
        return commit

    def _run(self, *arguments: str) -> subprocess.CompletedProcess:
        return subprocess.run([*self._git, *arguments], capture_output=True)


def download(work: Path) -> tuple[Path, Path]:
    """Returns the file of starting weights, and the folder of COCO sets."""
    repositories, weights = Repositories(work / "repositories.git"), work / "picodet.onnx"
    if not weights.exists():
        with replacing(weights) as temporary:
            temporary.write_bytes(repositories.read(WEIGHTS, "coco/picodet_s_320_coco.onnx"))
    for name, source in sources().items():
        if not (work / "photos" / name / "annotations.json").exists():
            _write_set(source, repositories, work / "photos" / name)
    return weights, work / "photos"


def _entries(source: dict, repositories: Repositories) -> Iterator[tuple]:
    """Each photo's origin, path, width and height, and its boxes if the source gives them."""
    for origin, photos in source.get("photos", {}).items():
        yield from ((origin, *photo) for photo in photos)
    listed = (photos for other in sources().values() for photos in other.get("photos", {}).values())
    taken = {_identity(photo[0]) for photos in listed for photo in photos}
    taken.update(source.get("without", ()))
    for origin, folder, width, height in source.get("folders", ()):
        for path in repositories.photos_in(origin, folder):
            if _identity(path) not in taken:
                taken.add(_identity(path))
                yield origin, path, width, height


def _identity(photo: str) -> str:
    """COCO's photos go by their number, whichever repository holds them."""
    path = Path(photo)
    number = re.fullmatch(r"(?:COCO_\w+_)?(\d{12})", path.stem)
    return number[1] if number else f"{path.parent.name}_{path.stem}"


def _write_set(source: dict, repositories: Repositories, folder: Path) -> None:
    writer = CocoWriter(CLASSES, source["info"]["title"])
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for origin, path, width, height, *own in _entries(source, repositories):
        encoded = np.frombuffer(repositories.read(origin, path), np.uint8)
        pixels, name = cv2.imdecode(encoded, cv2.IMREAD_COLOR), f"images/{_identity(path)}.jpg"
        if not height:  # the width is that of its longer side
            height, width = (side * width // max(pixels.shape) for side in pixels.shape[:2])
        how = cv2.INTER_AREA if width < pixels.shape[1] else cv2.INTER_CUBIC
        cv2.imwrite(str(folder / name), cv2.resize(pixels, (width, height), interpolation=how))
        writer.add_image(name, (height, width))
        if source["info"]["labels"] == "COCO":
            own = [_coco_boxes(repositories, path, width, height)]
        for label, *box, crowd in own[0] if own else ():
            writer.add_annotation(label, {"bbox": box, "iscrowd": crowd})
    with replacing(folder / "annotations.json") as temporary:
        writer.write_labels(temporary)


def _coco_boxes(repositories: Repositories, photo: str, width: int, height: int) -> list[list]:
    paths = (f"coco/labels/{part}2017/{Path(photo).stem[-12:]}.txt" for part in ("train", "val"))
    rows = next(filter(None, (repositories.read(COCO_LABELS, path) for path in paths)), b"")
    boxes = []
    for number, *shares in map(str.split, rows.decode().splitlines()):
        if number in COCO_CLASSES:
            x, y, w, h = (np.array(shares, float) * (width, height, width, height)).tolist()
            label, crowd = COCO_CLASSES[number]
            boxes.append([label, x - w / 2, y - h / 2, w, h, crowd])
    return boxes
