"""From a set with boxes to a COCO set with masks, and its contact sheet."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from wiry_detector.datasets.coco import CocoWriter, label_entry
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.labels.classes import count_classes, in_every_class, keep_class
from wiry_detector.datasets.labels.reading import check_images, read_labels
from wiry_detector.datasets.labels.segmentation import encode
from wiry_detector.errors import Faults, InputError
from wiry_detector.io.images import write_overlay
from wiry_detector.labelling import contact_sheet
from wiry_detector.labelling.segmenter import Segmenter, segment_boxes
from wiry_detector.util.protection import check_replaceable, output_files


@dataclass
class LabellingJob:
    images: list[LabelledImage]
    output: Path
    notes: list[str]

    @property
    def n_boxes(self) -> int:
        return sum(_is_box(a) for image in self.images for a in image.annotations)

    @property
    def sheets(self) -> list[Path]:
        numbers = range(1, contact_sheet.count_pages(self.n_boxes) + 1)
        return [self.output.with_name(f"{self.output.stem}-sheet-{n}.jpg") for n in numbers]

    def run(self, load: Callable[[], Segmenter], model: str, advance: Callable[[], None]) -> int:
        """Write the outputs, and return the number of doubtful masks. `model` is SAM's name."""
        # First, so that an unwritable place fails before the model is fetched.
        with output_files(self.output.parent, "masks") as scratch:
            sam, tiles = load(), list[contact_sheet.SheetTile]()
            description = f"Masks marked mask_by are model-labelled, by {model}"
            labels = CocoWriter(count_classes(self.images), description)
            for image in self.images:
                labels.add_image(self._file_name(image), image.shape)
                segmented = _segment(sam, image, labels.n_annotations + 1, tiles, advance)
                for annotation, is_new in segmented:
                    mark = {"mask_by": model} if is_new else {}
                    labels.add_annotation(
                        annotation.label, label_entry(annotation, image.shape) | mark
                    )
            labels.write_labels(scratch / self.output.name)
            for path, page in zip(self.sheets, contact_sheet.pages(tiles), strict=True):
                write_overlay(scratch / path.name, page)
        return sum(bool(tile.warning) for tile in tiles)

    def _file_name(self, image: LabelledImage) -> str:
        path = image.path.parent.resolve() / image.path.name
        return os.path.relpath(path, self.output.parent.resolve())


def plan(data: Path, label: str | None, output: Path) -> LabellingJob:
    """Read and check everything, ahead of the long work."""
    faults, notes = Faults(), list[str]()
    if output.resolve() == data.resolve():
        raise InputError(f"{output}: is the input, and the masks would replace it")
    check_replaceable([output], "masks")
    images = read_labels(data, faults, notes=notes, without=output)
    if label is not None and not faults.found:
        with faults.noting():
            keep_class(images, label, str(data), notes=[])
    check_images(images, faults)
    classes = list(count_classes(images))
    for image in images:
        image.annotations = in_every_class(image.annotations, classes)
    job = LabellingJob(images, output, notes)
    for image in images:
        if image.pixels:
            faults.add(f"{image.path}: holds its image, but COCO needs that as a file of its own")
    if not job.n_boxes and not faults.found:
        faults.add(f"{data}: has no box that lacks a mask")
    if output.suffix.lower() != ".json":
        faults.add(f"{output}: the output's name must end in .json")
    with faults.noting():
        check_replaceable(job.sheets, "masks")
    faults.raise_any()
    return job


def _is_box(annotation: Annotation) -> bool:
    return not annotation.segmentation and not annotation.crowd


def _segment(
    sam: Segmenter,
    image: LabelledImage,
    first_id: int,
    tiles: list[contact_sheet.SheetTile],
    advance: Callable[[], None],
) -> list[tuple[Annotation, bool]]:
    """Each annotation, and whether SAM gave it its mask. Adds their tiles."""
    segmented = [(annotation, False) for annotation in image.annotations]
    places = [n for n, annotation in enumerate(image.annotations) if _is_box(annotation)]
    if not places:
        return segmented
    pixels = image.read()
    for number, segment in segment_boxes(sam, pixels, [image.annotations[n].box for n in places]):
        annotation = image.annotations[place := places[number]]
        if segment.mask.any():
            segmented[place] = replace(annotation, segmentation=encode(segment.mask)), True
        title = f"#{first_id + place} {annotation.label}"
        tiles.append(
            contact_sheet.draw_tile(pixels, annotation.box, segment, image.path.name, title)
        )
        advance()
    return segmented
