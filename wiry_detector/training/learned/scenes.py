"""Whole frames as the trunk sees them, with objects of several classes at any distance."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from wiry_detector.training.augmentation.assets import ObjectAssets
from wiry_detector.training.augmentation.camera_effects import compress, degrade
from wiry_detector.training.augmentation.examples import Cutout, Example, scaling, translation
from wiry_detector.training.augmentation.generator import SceneGenerator
from wiry_detector.training.augmentation.scene import TrainingScene, rotation

SHAPE = 288, 384
HEIGHTS = 32, 760  # of an object, in a scene's pixels
USUAL_SHARE = 0.55  # of the objects are about as tall as in some photo
FRAME_SHARE, ZOOMED_SHARE = 0.25, 0.25  # of the scenes show a photo: whole, or round one object


def input_scale(shape: tuple[int, ...]) -> float:
    """By which the detector would resize a photo of that shape."""
    return math.sqrt(math.prod(SHAPE) / math.prod(shape[:2]))


class FrameGenerator(SceneGenerator):
    """Of photos that all leave the same classes unlabelled. `cutouts` may be of other photos."""

    _detail = 1.4  # as sharp as the detector's own resizing

    def __init__(
        self,
        examples: Sequence[Example],
        assets: Mapping[str, ObjectAssets],
        cutouts: Mapping[str, Sequence[tuple[Cutout, float]]],
    ) -> None:
        super().__init__(examples, next(iter(assets.values()), None))
        self._assets_of, self._cutouts_of = assets, cutouts
        self._labels = sorted({*assets, *cutouts})
        self._objects_of = {
            label: [pair for pair in self._objects if pair[1].label == label] for label in cutouts
        }

    def make(self, random: np.random.Generator) -> TrainingScene:
        label, kind = self._any_label(random), random.random()
        own = self._objects_of[label] if self._is_photographed(label, random) else []
        if own and kind < FRAME_SHARE + ZOOMED_SHARE:
            scene = TrainingScene(self._background(SHAPE, random))
            example, cutout = own[random.integers(len(own))]
            if kind < FRAME_SHARE:
                self._add_frame(
                    scene, example if random.random() < 0.6 else self._any(random), random
                )
            else:
                height = self._any_height(label, random)
                matrix = self._pose(cutout, height, scene, random)
                self._show_photo(scene, example, matrix, height / cutout.size[1])
        else:
            scene = self._cluttered(SHAPE, random)
            labels = [label, self._any_label(random), self._any_label(random)]
            labels = labels[: random.choice(4, p=(0.08, 0.37, 0.35, 0.2))]
            for height, one in sorted((self._any_height(one, random), one) for one in labels):
                self._add_object(scene, one, height, random)
        for instance in list(scene.instances):
            if instance.counted and random.random() < 0.15:
                self._occlude(scene, instance, random)
        scene.image = degrade(scene.image, random) if random.random() < 0.85 else scene.image
        if random.random() < 0.2:
            scene.image = compress(scene.image, random)
        return scene

    def make_view(self, random: np.random.Generator) -> TrainingScene:
        """One of the photos, as the same camera might have taken it."""
        scene = TrainingScene(np.full((*SHAPE, 3), random.uniform(40, 200), np.uint8))
        self._add_frame(scene, self._any(random), random, zoom=0.35)
        scene.image = degrade(scene.image, random) if random.random() < 0.5 else scene.image
        return scene

    def _any(self, random: np.random.Generator) -> Example:
        return self._examples[random.integers(len(self._examples))]

    def _any_label(self, random: np.random.Generator) -> str:
        return self._labels[random.integers(len(self._labels))]

    def _is_photographed(self, label: str, random: np.random.Generator) -> bool:
        """Beside a mesh, a few photos would soon be learned by heart if they had an equal share."""
        if label not in self._assets_of:
            return True
        count = len(self._cutouts_of.get(label, ()))
        return count > 0 and random.random() < min(0.1 + count / 100, 0.6)

    def _any_height(self, label: str, random: np.random.Generator) -> float:
        if (own := self._cutouts_of.get(label)) and random.random() < USUAL_SHARE:
            height = own[int(random.integers(len(own)))][1] * math.exp(random.normal(0, 0.3))
            return max(height, HEIGHTS[0])
        low, high = np.log(HEIGHTS)
        return math.exp(low + (high - low) * random.beta(1.5, 1.5))

    def _add_object(
        self, scene: TrainingScene, label: str, height: float, random: np.random.Generator
    ) -> None:
        n_earlier = len(scene.instances)
        if self._is_photographed(label, random):
            own = self._cutouts_of[label]
            tried = [own[int(random.integers(len(own)))][0] for _ in range(4)]
            self._paste(scene, next((one for one in tried if one.whole), tried[0]), height, random)
        else:
            self._add_asset(scene, self._assets_of[label], height, random)
        for instance in scene.instances[n_earlier:]:
            instance.label = label

    def _add_frame(
        self, scene: TrainingScene, example: Example, random: np.random.Generator, zoom: float = 0.2
    ) -> None:
        size, own = np.array(SHAPE[::-1]), np.array(example.photo.pixels.shape[1::-1])
        scale = input_scale(example.photo.pixels.shape) * math.exp(random.normal(zoom / 3, zoom))
        stretch = math.exp(random.normal(0, 0.07)) * random.choice((-1, 1))
        view = rotation(random.normal(0, 0.02)) @ scaling(scale * stretch, scale)
        centre = size / 2 + (abs(size - scale * own) + 40) * random.uniform(-0.5, 0.5, 2)
        self._show_photo(
            scene, example, translation(*centre) @ view @ translation(*-own / 2), scale
        )


class FrameMaker:
    """Keeps apart the photos of sets that label different classes."""

    def __init__(self, examples: Sequence[Example], assets: Mapping[str, ObjectAssets]) -> None:
        cutouts: dict[str, list[tuple[Cutout, float]]] = {}
        groups: dict[frozenset[str], list[Example]] = {}
        for example in examples:
            groups.setdefault(example.unlabelled, []).append(example)
            for one in (one for one in example.cutouts if not one.crowd):
                cutouts.setdefault(one.label, []).append(
                    (one, one.size[1] * input_scale(example.photo.pixels.shape))
                )
        self._groups = [(key, FrameGenerator(own, assets, cutouts)) for key, own in groups.items()]
        self._is_empty = not (assets or cutouts)
        sizes = np.sqrt([len(own) for own in groups.values()])
        self._shares = sizes / sizes.sum()

    def make(self, random: np.random.Generator, as_taken: bool = False) -> TrainingScene:
        unlabelled, generator = self._groups[random.choice(len(self._groups), p=self._shares)]
        scene = (
            generator.make_view(random) if as_taken or self._is_empty else generator.make(random)
        )
        scene.unlabelled = unlabelled
        return scene
