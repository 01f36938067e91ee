"""Times `wiry evaluate` against `wiry detect` on the same real photos, few and many."""

import json
import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np

from tools.measuring import LOWEST_SCORE, cost, report
from tools.settings import data
from wiry_detector.datasets.labels.segmentation import box_polygon

UHD = 3840, 2160
SETS = (10, False), (500, False), (10, True), (50, True)


def write_set(folder: Path, count: int, enlarged: bool) -> None:
    """Enlarged photos also get a mask for each box, which is the most work for `evaluate`."""
    source = data("furniture", "test")
    document = json.loads((source / "annotations.json").read_text())
    images = document["images"][:: len(document["images"]) // count]
    scales = {one["id"]: np.divide(UHD, (one["width"], one["height"])) for one in images}
    annotations = [one for one in document["annotations"] if one["image_id"] in scales]
    (folder / "images").mkdir(parents=True)
    for image in images:
        path = shutil.copyfile(source / image["file_name"], folder / image["file_name"])
        if enlarged:
            cv2.imwrite(str(path), cv2.resize(cv2.imread(str(path)), UHD))
            image["width"], image["height"] = UHD
    for one in annotations if enlarged else ():
        one["bbox"] = (one["bbox"] * np.tile(scales[one["image_id"]], 2)).tolist()
        one["segmentation"] = [box_polygon(one["bbox"])]
    labels = document | {"images": images, "annotations": annotations}
    (folder / "annotations.json").write_text(json.dumps(labels))


def main(scratch: Path) -> None:
    for count, enlarged in SETS:
        folder = scratch / f"{count}-{enlarged}"
        write_set(folder, count, enlarged)
        alone = cost("detect", folder / "images", "--min-score", LOWEST_SCORE)
        report(f"{count} {'4K' if enlarged else 'small'} photos, detect: CPU seconds", alone.cpu)
        report("  peak MB", alone.megabytes)
        for name, more in {"evaluate": (), "with --report": ("--report", f"{folder}.html")}.items():
            own = cost("evaluate", folder, *more)
            report(f"  {name}: CPU seconds", own.cpu)
            report("    peak MB", own.megabytes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
