"""The time and memory of `wiry train`, on 120 images and on ten times as many."""

import json

from tools.measuring import output, report
from tools.settings import data
from tools.studies.trained import run_training, trained, training_cost

COPIES = 10


def main() -> None:
    usual = training_cost(trained("ladder"))
    report("ladder/train: minutes", usual["minutes"])
    report("ladder/train: minutes of CPU time", usual["cpu_minutes"])
    report("ladder/train: peak GB", usual["gigabytes"])

    # Training reads and holds each listed image, so repeats cost what new images would.
    source = data("ladder", "train")
    labels = json.loads((source / "annotations.json").read_text())
    labels["images"] = [
        {**image, "id": f"{copy} {image['id']}", "file_name": str(source / image["file_name"])}
        for copy in range(COPIES)
        for image in labels["images"]
    ]
    labels["annotations"] = [
        {**annotation, "image_id": f"{copy} {annotation['image_id']}"}
        for copy in range(COPIES)
        for annotation in labels["annotations"]
    ]
    output("tenfold.json").write_text(json.dumps(labels))
    cost = run_training(output("tenfold.json"), output("tenfold.npz"))
    growth = cost["minutes"] / usual["minutes"]
    report("ten times the images: minutes", cost["minutes"])
    report("ten times the images: time against 120 images", growth)
    report("ten times the images: peak GB", cost["gigabytes"])


if __name__ == "__main__":
    main()
