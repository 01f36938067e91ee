"""The first step of every training on scenes: holding images out, and finding the bars in all."""

from typing import NamedTuple

from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.training_set import TrainingSet
from wiry_detector.methods.model_file import shipped_model
from wiry_detector.training.augmentation.examples import Example, load_example
from wiry_detector.training.bars.finding import find_bars
from wiry_detector.training.bars.shapes import ShapeLearner
from wiry_detector.training.base import SceneSettings, TrainingContext
from wiry_detector.training.networks.float_network import FloatNetwork


class Examples(NamedTuple):
    train: list[Example]
    held_out: list[Example]
    held_out_images: list[LabelledImage]
    close_look: FloatNetwork  # the shipped one, with whatever finding the bars has taught it

    @property
    def counts(self) -> dict[str, int]:
        return {"images": len(self.train), "held_out_images": len(self.held_out)}


def load_examples(
    context: TrainingContext[SceneSettings], data: TrainingSet, with_bars: bool = True
) -> Examples:
    context.report("images", 0)
    train, held_out = data.split(context.settings.held_out, context.random("split"))
    examples = context.workers.map(lambda image, _: load_example(image), train + held_out)
    backgrounds = [example.background for example in examples]
    shapes = ShapeLearner(shipped_model().cascade.close_look, backgrounds, context.workers.threads)
    if with_bars:
        examples = find_bars(context, train + held_out, examples, shapes)
    return Examples(examples[: len(train)], examples[len(train) :], held_out, shapes.network)
