"""What a training set holds and what looks wrong in it, in words for the user."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from pycocotools import mask as coco_mask

from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.similarity import similarity_within
from wiry_detector.datasets.split import Split

FEW_IMAGES = 20
TINY = 32  # pixels, of a box's longer side
ODD_SHAPE = 4  # times wider or narrower than usual
SAME_OBJECT = 0.95


def describe(images: Sequence[LabelledImage], label: str) -> Iterator[str]:
    objects = [annotation for image in images for annotation in image.objects]
    n_shown, n_masks = (
        sum(bool(i.objects) for i in images),
        sum(bool(a.segmentation) for a in objects),
    )
    if objects:
        heights = [annotation.box[3] for annotation in objects]
        yield (
            f"{label}: {len(objects)} objects in {n_shown} images, {min(heights):.0f} to "
            f"{max(heights):.0f} px tall; {n_masks} with a mask, {len(objects) - n_masks} with "
            f"only a box. Images without it: {len(images) - n_shown}."
        )
    if n_carried := sum(annotation.model_labelled for annotation in objects):
        yield f"{n_carried} of them are marked as model-labelled."
    if n_crowds := sum(len(image.annotations) for image in images) - len(objects):
        yield f"Ignored regions, which count neither as objects nor as clutter: {n_crowds}."


def size_warnings(images: Sequence[LabelledImage]) -> Iterator[str]:
    n_shown = sum(bool(image.objects) for image in images)
    if n_shown < FEW_IMAGES:
        yield f"Only {n_shown} images show it: expect misses, and scores that mean little."
    if n_shown == len(images):
        yield "Every image shows it. --backgrounds of your site would cut false boxes."


def label_warnings(images: Sequence[LabelledImage]) -> Iterator[str]:
    objects = [(annotation, image) for image in images for annotation in image.objects]
    usual = np.median([_log_aspect(annotation) for annotation, _ in objects] or [0])
    warnings: dict[str, Callable[[Annotation, LabelledImage], bool]] = {
        "Guesses of a detector, learned as true": lambda a, _: a.score is not None,
        f"Objects under {TINY} px, too small to learn from": lambda a, _: max(a.box[2:]) < TINY,
        "Boxes far wider or narrower than the rest": (
            lambda a, _: abs(_log_aspect(a) - usual) > np.log(ODD_SHAPE)
        ),
        "Boxes that reach well outside their image": _overhangs,
        "Objects labelled twice": _is_repeated,
        "Masks that cover most of their image, as inverted ones do": _covers_image,
        "Masks that reach well outside their box": _spills,
    }
    for warning, applies in warnings.items():
        if names := [annotation.name for annotation, i in objects if applies(annotation, i)]:
            yield f"{warning}: {len(names)}, such as {names[0]}."


def duplicate_warnings(split: Split) -> Iterator[str]:
    n_alike = np.count_nonzero(split.links.getnnz(axis=1))
    if split.leaks:
        yield (
            "The images are so alike that held-out ones will be near-duplicates of the rest, and "
            "their figures too good. Add other views and places."
        )
    elif n_alike:
        yield (
            f"{n_alike} images are near-duplicates of others. "
            "No such pair is split between training and the held-out images."
        )


def unlabelled_copies(images: Sequence[LabelledImage], split: Split) -> list[int]:
    """The numbers of the images with no label that seem to show the object."""
    return [
        number
        for number, copies in enumerate(split.links.tolil().rows)
        if not images[number].annotations
        and any(_shows_the_same(images[number], images[n]) for n in copies)
    ]


def _shows_the_same(image: LabelledImage, labelled: LabelledImage) -> bool:
    """The same place without the object is a good background, so only its box is compared."""
    height, width = labelled.shape
    thumbnails = np.asarray(image.thumbnail), np.asarray(labelled.thumbnail)
    return any(
        similarity_within(*thumbnails, np.divide(annotation.box, [width, height] * 2)) > SAME_OBJECT
        for annotation in labelled.objects
    )


def _log_aspect(annotation: Annotation) -> float:
    return float(np.log(annotation.box[2] / annotation.box[3]))


def _share_inside(box: Sequence[float], other: Sequence[float]) -> float:
    return coco_mask.iou([list(box)], [list(other)], [1]).item()


def _overhangs(annotation: Annotation, image: LabelledImage) -> bool:
    return _share_inside(annotation.box, (0, 0, *image.shape[::-1])) < 0.9


def _spills(annotation: Annotation, image: LabelledImage) -> bool:
    x, y, width, height = annotation.box
    extent = coco_mask.toBbox(annotation.runs(image.shape))
    return _share_inside(extent, (x - 2, y - 2, width + 4, height + 4)) < 0.7


def _is_repeated(annotation: Annotation, image: LabelledImage) -> bool:
    earlier = [list(other.box) for other in image.objects[: image.objects.index(annotation)]]
    return (
        bool(earlier)
        and coco_mask.iou([list(annotation.box)], earlier, [0] * len(earlier)).max() > 0.9
    )


def _covers_image(annotation: Annotation, image: LabelledImage) -> bool:
    area = coco_mask.area(annotation.runs(image.shape))
    return bool(annotation.segmentation) and area > 0.7 * np.prod(image.shape)
