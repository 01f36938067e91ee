"""Trains a default model on each set, and scores it with the independent scorer."""

from tools.measuring import output, report, score
from tools.settings import data
from tools.studies import hard_scenes
from tools.studies.trained import trained

SETS = (
    "ladder/test",
    "chair/test",
    "stool/test",
    "ladder/test_range",
    "ladder/test_near",
    "gates/test",
    "bicycles/test",
)
FIGURES = ("ap50", "ap", "recall", "false_boxes", "outline_f", "mask_iou")


def main() -> None:
    for name in SETS:
        folder = data(name)
        figures = score(
            trained(folder.parent.name), folder / "images", folder / "annotations.json", name
        )
        for figure in FIGURES:
            report(f"{name}: {figure}", figures[figure])
    test, model = data("furniture", "test"), trained("furniture", label="bicycle")
    figures = score(model, test / "images", test / "annotations.json", "bicycle", "bicycle")
    for figure in FIGURES[:4]:
        report(f"furniture/test, bicycle: {figure}", figures[figure])
    for name in ("ladder", "chair", "stool"):
        rooms = data("rooms")
        figures = score(trained(name), rooms / "test", rooms / "test.json", f"{name}/rooms")
        report(f"{name} model on rooms/test: false_boxes", figures["false_boxes"])
    for change in hard_scenes.CHANGES:
        folder = output(change)
        hard_scenes.write_changed(data("ladder", "test"), change, folder)
        figures = score(trained("ladder"), folder, folder / "annotations.json", change)
        for figure in ("ap50", "recall", "false_boxes", "outline_f"):
            report(f"ladder/test, {change}: {figure}", figures[figure])


if __name__ == "__main__":
    main()
