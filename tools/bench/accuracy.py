"""Trains a default model on each set, and scores it with the independent scorer."""

from tools.bench import hard_scenes
from tools.bench.sets import DATA, OUT, score, skip_without_data, trained
from tools.bench.targets import report

ONE_SIZE = {"ap50": 0.97, "ap": 0.75, "recall": 0.85, "outline_f": 0.85, "mask_iou": 0.55}
LOWEST = {
    "ladder/test": ONE_SIZE,
    "chair/test": ONE_SIZE,
    "stool/test": ONE_SIZE,
    "ladder/test_range": {"ap50": 0.92, "outline_f": 0.80},
    "ladder/test_near": {"ap50": 0.70},
    "gates/test": {"ap50": 0.95, "ap": 0.65},
    "bicycles/test": {"ap50": 0.85},
}
FIGURES = ("ap50", "ap", "recall", "false_boxes", "outline_f", "mask_iou")


def main() -> None:
    skip_without_data()
    for name, lowest in LOWEST.items():
        folder = DATA / name
        figures = score(
            trained(folder.parent.name), folder / "images", folder / "annotations.json", name
        )
        for figure in FIGURES:
            highest = 0.1 if figure == "false_boxes" and lowest is ONE_SIZE else None
            report(f"{name}: {figure}", figures[figure], lowest.get(figure), highest)
    for name in ("ladder", "chair", "stool"):
        rooms = DATA / "rooms"
        figures = score(trained(name), rooms / "test", rooms / "test.json", f"{name}/rooms")
        report(f"{name} model on rooms/test: false_boxes", figures["false_boxes"], at_most=0.05)
    for change in hard_scenes.CHANGES:
        folder = OUT / change
        hard_scenes.write_changed(DATA / "ladder" / "test", change, folder)
        figures = score(trained("ladder"), folder, folder / "annotations.json", change)
        for figure in ("ap50", "recall", "false_boxes", "outline_f"):
            lowest = 0.80 if (change, figure) == ("hidden", "recall") else None
            report(f"ladder/test, {change}: {figure}", figures[figure], lowest)


if __name__ == "__main__":
    main()
