"""The time and memory of `wiry train`, on 120 images and on ten times as many."""

import json

from tools.bench.sets import DATA, OUT, run_training, skip_without_data, trained
from tools.bench.targets import report

COPIES = 10


def main() -> None:
    skip_without_data()
    costs = {
        name: json.loads(trained(name).with_suffix(".json").read_text())
        for name in ("ladder", "chair", "stool")
    }
    for name, cost in costs.items():
        report(f"{name}/train: minutes", cost["minutes"], at_most=5)
        report(f"{name}/train: minutes of CPU time", cost["cpu_minutes"])
        report(f"{name}/train: peak GB", cost["gigabytes"], at_most=4)

    # Training reads and holds each listed image, so repeats cost what new images would.
    source = DATA / "ladder" / "train"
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
    (OUT / "tenfold.json").write_text(json.dumps(labels))
    cost = run_training(OUT / "tenfold.json", OUT / "tenfold.npz")
    growth = cost["minutes"] / costs["ladder"]["minutes"]
    report("ten times the images: minutes", cost["minutes"])
    report("ten times the images: time against 120 images", growth, at_most=10)
    report("ten times the images: peak GB", cost["gigabytes"], at_most=8)


if __name__ == "__main__":
    main()
