"""Inputs whose right figures are known, whichever model is shipped as `ladder`."""

import itertools
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from typer.testing import CliRunner

from test.drawn import runs
from test.stored.samples import RELEASED_LADDER
from wiry_detector import Detection, Detections, Detector
from wiry_detector.cli.main import app
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.errors import InputError
from wiry_detector.evaluation.classes import choose_classes
from wiry_detector.evaluation.comparison import comparisons_of
from wiry_detector.evaluation.evaluator import Evaluator
from wiry_detector.evaluation.result import Evaluation
from wiry_detector.evaluation.sample import Sample
from wiry_detector.io.clip import Clip
from wiry_detector.methods.model_file import load_model, write_model

SHAPE = 120, 160


def wiry(*arguments):
    """The command in this process, which saves seconds of imports. InputError passes through."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def figures(*arguments, status=0):
    done = wiry("evaluate", *arguments, "--json")
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)


def refusal(*arguments):
    try:
        done = wiry(*arguments)
    except InputError as error:
        return str(error)
    raise AssertionError(f"it was not refused: {done.output}")


@cache
def ladder():
    """An early frame of the clip in which just the ladder is found, and its detection."""
    detector = Detector.load("ladder")
    images = (frame.image for frame in itertools.islice(Clip().frames(), 2, None))
    image = next(image for image in images if len(detector.detect(image)) == 1)
    return image, detector.detect(image)[0]


def write_ladders(folder):
    image, found = ladder()
    blank, mask = np.full_like(image, 120), runs(np.roll(found.mask, 2, axis=1).astype(np.uint8))
    label = {"bbox": list(found.box), "segmentation": mask, "category_id": 1, "iscrowd": 0}
    cases = {
        "found": (image, label),
        "missed": (blank, label),
        "false": (image, None),
        "crowd": (image, {**label, "iscrowd": 1}),
        "empty": (blank, None),
    }
    (folder / "images").mkdir(parents=True)
    document = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "ladder"}]}
    for n, (name, (pixels, own)) in enumerate(cases.items(), 1):
        cv2.imwrite(str(folder / "images" / f"{name}.bmp"), pixels)
        entry = {"id": n, "file_name": f"images/{name}.bmp", "width": 640, "height": 480}
        document["images"].append(entry)
        document["annotations"] += [{**own, "id": n, "image_id": n}] if own else []
    (folder / "annotations.json").write_text(json.dumps(document))


def write_two_folders(folder):
    """The ladder is found in two of three images with it, and in one of four without."""
    image = ladder()[0]
    blank = np.full_like(image, 120)
    for name, images in {"with": [image, image, blank], "without": [image, *[blank] * 3]}.items():
        (folder / name).mkdir(parents=True)
        for number, pixels in enumerate(images):
            cv2.imwrite(str(folder / name / f"{number}.bmp"), pixels)
    return folder / "with", folder / "without"


def write_variant(path, blind=False, **changes):
    """The released ladder model with other fields. A blind one scores everything as nothing."""
    model = load_model(RELEASED_LADDER)
    if blind:
        changes["calibration"] = model.calibration._replace(constant=-100.0)
    write_model(replace(model, **changes), path)
    return path


def filled_box(box, score, shape=SHAPE, label="ladder"):
    x, y, width, height = map(int, box)
    return Detection(label, score, tuple(box), np.ones((height, width), bool), (x, y), shape)


def box_at(place):
    return 20 * place, 10, 18, 40


def labelled_places(*names, crowds=()):
    """Each name has a place of its own. None leaves it empty."""
    annotations = [
        Annotation("an object", name, box_at(place), None, place in crowds)
        for place, name in enumerate(names)
        if name is not None
    ]
    return LabelledImage(Path("a.png"), SHAPE, annotations)


def boxed_places(names):
    own = ((n, name) for n, name in enumerate(names) if name)
    return Detections((filled_box(box_at(n), 0.9 - n / 100, label=name) for n, name in own), SHAPE)


def scripted(images, models, wanted=()):
    """`images` gives each one's labels by place, and `models` their classes and boxes in each."""
    result, model = Evaluation("set", []), load_model(RELEASED_LADDER)
    for name, (classes, _) in models.items():
        detector = Detector([replace(model, label=label) for label in classes])
        result.evaluators.append(Evaluator(str(RELEASED_LADDER), detector, illustrated=True))
        result.evaluators[-1].name, result.evaluators[-1].phases = name, None
    labels = [names and labelled_places(*names) for names in images.values()]
    if all(labels):
        classes = [own for own, _ in models.values()]
        chosen = choose_classes(labels, classes, wanted, "set", result.notes)
        for evaluator, own in zip(result.evaluators, chosen, strict=True):
            evaluator.expect_classes(own)
    result.comparisons = comparisons_of(result.evaluators)
    for number, name in enumerate(images):
        sample = Sample(name, np.zeros((*SHAPE, 3), np.uint8), number, labels[number])
        outcomes = [
            one.add(sample, boxed_places(models[one.name][1][number])) for one in result.evaluators
        ]
        for comparison in result.comparisons:
            comparison.add(sample, *outcomes)
    return result


def two_scripted_models(extra, seat="seat"):
    """The new one has the `extra` class too. It loses a seat, gains one, and trades false boxes."""
    images = {"same.png": ["table"], "gained.png": [seat], "moved.png": [seat]}
    images["lost.png"] = [seat, extra, extra]
    old = [["table", seat], [], [seat, "table"], [seat]]
    new = [["table", seat, extra], [seat], [seat, None, seat], [None, extra, extra]]
    return scripted(images, {"old": ((seat, "table"), old), "new": ((seat, "table", extra), new)})
