"""From labelled images to examples."""

from collections.abc import Sequence

from wiry_detector.data.labels.annotation import LabelledImage
from wiry_detector.training.examples import Example, load_example
from wiry_detector.training.workshop import Workshop


def load_examples(
    shop: Workshop, growing: Sequence[LabelledImage], held_out: Sequence[LabelledImage]
) -> tuple[list[Example], list[Example]]:
    examples = shop.workers.map(lambda image, _: load_example(image), [*growing, *held_out])
    return examples[: len(growing)], examples[len(growing) :]
