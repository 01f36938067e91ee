"""Models trained from boxes alone and from few images."""

import json
from pathlib import Path

import numpy as np

from tools.measuring import output, report, score
from tools.settings import data
from tools.studies.trained import trained, training_cost

FEW = 10


def trained_on_less(name: str, *, boxes_only: bool = False, n_images: int | None = None) -> Path:
    """A model of a set's `train` without its masks, or of a few images that lie far apart."""
    source = data(name, "train")
    labels = json.loads((source / "annotations.json").read_text())
    images = sorted(labels["images"], key=lambda image: image["file_name"])
    chosen = np.linspace(0, len(images) - 1, n_images or len(images)).round().astype(int)
    labels["images"] = [
        images[n] | {"file_name": str(source / images[n]["file_name"])} for n in chosen
    ]
    kept = {image["id"] for image in labels["images"]}
    labels["annotations"] = [a for a in labels["annotations"] if a["image_id"] in kept]
    if boxes_only:
        for annotation in labels["annotations"]:
            del annotation["segmentation"]
    folder = output(f"{name}-{len(kept)}-{'boxes' if boxes_only else 'masks'}")
    (folder / "train").mkdir(parents=True, exist_ok=True)
    (folder / "train" / "annotations.json").write_text(json.dumps(labels))
    return trained(str(folder))  # an absolute path takes the place of a set's name


def tested(model: Path, name: str) -> dict[str, float]:
    test = data(name, "test")
    return score(model, test / "images", test / "annotations.json", model.stem)


def report_figures(what: str, figures: dict[str, float]) -> None:
    for figure in ("ap50", "ap", "recall", "false_boxes", "outline_f", "mask_iou"):
        report(f"{what}: {figure}", figures[figure])


def main() -> None:
    for name in ("gates", "ladder"):
        model = trained_on_less(name, boxes_only=True)
        report_figures(f"{name} from boxes", tested(model, name))
        cost = training_cost(model)
        report(f"{name} from boxes: minutes", cost["minutes"])
    figures = tested(trained_on_less("gates", boxes_only=True, n_images=FEW), "gates")
    report_figures(f"gates from the boxes of {FEW} images", figures)


if __name__ == "__main__":
    main()
