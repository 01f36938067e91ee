"""Each class's figures on the held-out images, in a table for the user."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.scoring import LOWEST_SCORE, ScoredBox, score_classes
from wiry_detector.detector import Detector
from wiry_detector.methods.base.engine import Model
from wiry_detector.training.augmentation.generator import SceneGenerator
from wiry_detector.training.augmentation.scene import TrainingScene
from wiry_detector.training.base import SceneSettings, TrainingContext
from wiry_detector.training.examples import Examples
from wiry_detector.training.inputs import ObjectDataset
from wiry_detector.util.tables import columns

MIN_SCORE = 0.5
SCENES_A_RENDER, FEW_IMAGES = 40, 10
POOR_RECALL, MANY_FALSE_BOXES = 0.6, 0.5
MIN_REMEMBERED = 0.85
AP_SLACK = 0.02  # what requantising alone may cost


class ClassFigures(NamedTuple):
    images: int
    objects: int
    missed: int
    false_boxes: int
    ap50: float | None

    @property
    def errors(self) -> int:
        return self.missed + self.false_boxes


Figures = dict[str, ClassFigures]


def held_out_images(
    context: TrainingContext[SceneSettings], data: ObjectDataset, examples: Examples
) -> list[LabelledImage]:
    """With renders over them, where only a mesh or a cut-out shows a class."""
    images = list(examples.held_out_images)
    shown = {one.label for image in images for one in image.objects}
    for label in sorted(data.assets.keys() - shown):
        generator = SceneGenerator(examples.held_out, data.assets[label])
        for number in range(max(context.settings.scenes // SCENES_A_RENDER, 10)):
            scene = generator.make_frame(context.random(f"held-out {label}", number))
            images.append(_labelled_image(scene, label))
    return images


def _labelled_image(scene: TrainingScene, label: str) -> LabelledImage:
    annotations = [
        Annotation("", label, (x0, y0, x1 - x0, y1 - y0), None, not counted)
        for x0, y0, x1, y1, counted in scene.truth.tolist()
    ]
    return LabelledImage(Path(), scene.shape, annotations, lambda: scene.image)


def validate(
    models: Sequence[Model], images: Sequence[LabelledImage], classes: Sequence[str]
) -> Figures:
    detector = Detector(models, min_score=LOWEST_SCORE)
    found = [
        [ScoredBox(d.label, d.score, d.box) for d in detector.detect(one.read())] for one in images
    ]
    figures = {}
    for name in classes:
        pairs = (pair for pair in zip(found, images, strict=True) if name not in pair[1].unlabelled)
        if (scores := score_classes(pairs, [name])[name]).n_images:
            own, objects = scores.figures(MIN_SCORE), scores.n_objects
            missed = round(objects * (1 - own.get("recall", 0)))
            false_boxes = round(own["false_boxes"] * scores.n_images)
            figures[name] = ClassFigures(
                scores.n_images, objects, missed, false_boxes, own.get("ap50")
            )
    return figures


def regressions(before: Figures, after: Figures, remembered: Mapping[str, float]) -> Iterator[str]:
    """Why the model that training began with is the better one, if it is."""
    old, new = (sum(own[name].errors for name in before) for own in (before, after))
    if new > old:
        yield f"misses and false boxes on the held-out images rose from {old} to {new}"
    for name, earlier in before.items():
        later = after[name]
        if later.errors >= earlier.errors and (later.ap50 or 0) < (earlier.ap50 or 0) - AP_SLACK:
            yield f"the AP50 of {name} fell from {earlier.ap50:.2f} to {later.ap50:.2f}"
    for name, share in remembered.items():
        if share < MIN_REMEMBERED:
            yield f"it would remember only {share:.0%} of {name}"


def _table(after: Figures, before: Figures, remembered: Mapping[str, float]) -> str:
    """`remembered` has every class that the model had before."""

    def change(name: str, field: str, form: str) -> str:
        values = [getattr(own[name], field) for own in (before, after) if name in own]
        return " -> ".join(format(value, form) for value in values if value is not None) or "-"

    rows = [["Class", "Objects", "Missed", "False boxes", "AP50", "Remembered"]]
    for name in {**remembered, **after}:
        changes = (
            change(name, *one) for one in (("missed", "d"), ("false_boxes", "d"), ("ap50", ".2f"))
        )
        objects = str(after[name].objects) if name in after else "-"
        rows.append(
            [name, objects, *changes, f"{remembered[name]:.0%}" if name in remembered else "new"]
        )
    return columns([row if remembered else row[:-1] for row in rows])


def summary(
    figures: Figures,
    images: Sequence[LabelledImage],
    examples: Examples,
    before: Figures | None = None,
    remembered: Mapping[str, float] | None = None,
) -> list[str]:
    """The figures, and what would improve them."""
    rendered = len(images) > len(examples.held_out)
    what = "backgrounds and renders over them" if rendered else "images"
    lines = [
        f"On {len(images)} held-out {what}, at a score of {MIN_SCORE}:",
        _table(figures, before or {}, remembered or {}),
    ]
    if rendered:
        lines.append("Renders are not photos: try the model on a few real ones.")
    elif len(images) < FEW_IMAGES:
        lines.append("So few say little: judge it with `wiry evaluate` on other images too.")
    for name, own in figures.items():
        if own.missed > (1 - POOR_RECALL) * own.objects and not rendered:
            lines.append(f"{name}: many misses. Add the views that `wiry evaluate --report` shows.")
        if own.false_boxes > MANY_FALSE_BOXES * own.images:
            lines.append(f"{name}: many false boxes. Label every instance, and add --backgrounds.")
    return lines
