import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from test.drawn import runs
from test.evaluation.reference import reference_figures
from test.evaluation.samples import filled_box, ladder
from test.stored.samples import RELEASED_LADDER
from wiry_detector import Detections, Detector
from wiry_detector.datasets.coco import CocoWriter
from wiry_detector.datasets.labels.annotation import Annotation, LabelledImage
from wiry_detector.datasets.matching import FALSE, IGNORED, match
from wiry_detector.evaluation import gallery
from wiry_detector.evaluation.evaluator import Evaluator
from wiry_detector.evaluation.metrics.phases import PhaseMetrics
from wiry_detector.evaluation.metrics.timeline import MAX_SPANS, Timeline, TimeSpan
from wiry_detector.evaluation.metrics.tracks import TrackMetrics
from wiry_detector.evaluation.result import Evaluation
from wiry_detector.evaluation.sample import GroundTruth, Sample
from wiry_detector.evaluation.shrinking import shrunk
from wiry_detector.inspection.base import inspector_for

SHAPE = (120, 160)


def polygon(box):
    x, y, width, height = box
    return [[x, y, x + width, y, x + width, y + height, x, y + height]]


def labelled(*annotations, shape=SHAPE):
    return LabelledImage(Path("a.png"), shape, list(annotations))


def thing(box, segmentation=None, crowd=False):
    return Annotation("an object", "ladder", tuple(box), segmentation, crowd)


def tally_of(pairs):
    """Of (labels, detections) for each image."""
    metrics = Evaluator(str(RELEASED_LADDER), Detector.load(RELEASED_LADDER))
    metrics.expect_classes(["ladder"])
    for n, (labels, found) in enumerate(pairs):
        sample = Sample(str(n), np.zeros((*SHAPE, 3), np.uint8), n, labels)
        metrics.add(sample, Detections(sorted(found, key=lambda one: -one.score), SHAPE))
    return metrics


def test_the_two_rules_judge_the_same_boxes_differently():
    true = (40, 40, 40, 40)
    for box, by_iou, by_cover in (
        ((40, 40, 40, 30), 0, 0),
        ((40, 40, 40, 29), 0, FALSE),
        ((40, 40, 40, 19), FALSE, FALSE),
        ((20, 20, 80, 80), FALSE, 0),
    ):
        matches = match([box], [true], [])
        assert (*matches.by_iou, *matches.by_cover) == (by_iou, by_cover), box


def test_an_object_is_found_once_and_a_crowd_excuses_any_number():
    boxes = [(0, 0, 10, 10), (1, 0, 10, 10), (50, 50, 10, 10), (45, 50, 10, 10), (44, 50, 10, 10)]
    matches = match(boxes, [(0, 0, 10, 10)], [(50, 50, 100, 100)])
    expected = [0, FALSE, IGNORED, IGNORED, FALSE]
    assert matches.by_iou.tolist() == matches.by_cover.tolist() == expected


def test_box_figures_worked_out_on_paper():
    small, large, elsewhere = (10, 10, 20, 30), (60, 10, 40, 100), (120, 60, 30, 30)
    metrics = tally_of(
        [
            (
                labelled(thing(small), thing(large)),
                [filled_box(large, 0.9), filled_box(small, 0.3)],
            ),
            (labelled(), [filled_box(elsewhere, 0.6)]),
        ]
    )
    ap = round((51 * 1 + 50 * 2 / 3) / 101, 3)
    expected = {"ap50": ap, "ap": ap, "recall": 0.5, "precision": 0.5, "false_boxes": 0.5}
    expected |= {"roc_area": 1, "equal_error_rate": 0, "images_found": 1, "false_alarms": 1}
    assert metrics.figures == {**expected, "recall_75": 0.5, "false_boxes_75": 0.5}
    assert metrics.boxes.by_size(0.5) == [(24, 34, 1, 0), (96, 136, 1, 1)]
    curve = [(0.9, 0.5, 1, 0), (0.6, 0.5, 0.5, 0.5), (0.3, 1, 2 / 3, 0.5)]
    assert metrics.boxes.by_iou.curve() == curve


def test_outline_figures_worked_out_on_paper():
    bar = (20, 0, 2, 120)
    figures = tally_of(
        [(labelled(thing(bar, polygon(bar))), [filled_box((24, 0, 4, 120), 1)])]
    ).figures
    assert (figures["outline_precision"], figures["outline_recall"]) == (0.25, 0.5)
    assert (figures["outline_f"], figures["mask_iou"]) == (0.333, 0)


def random_image(random, objects, masks, crowds):
    annotations, found = [], []
    for _ in range(random.integers(4)):
        box = random.integers((8, 8, 10, 10), (90, 50, 50, 50)).tolist()
        ring = cv2.rectangle(np.zeros(SHAPE, np.uint8), box, 1, 3)
        drawn = [polygon(box), runs(ring)][random.integers(2)] if random.random() < masks else None
        annotations += [thing(box, drawn, random.random() < crowds)] * objects
        for _ in range(random.integers(3)):
            found.append(
                filled_box(np.add(box, random.uniform(-7, 7, 4)).tolist(), random.random())
            )
    return labelled(*annotations), found


@pytest.mark.parametrize(
    ("objects", "masks", "crowds"),
    [(1, 1, 0), (1, 0, 0), (1, 1, 0.3), (1, 0, 0.3), (1, 0.6, 0.3), (1, 1, 1), (0, 0, 0)],
)
def test_figures_equal_those_of_pycocotools(tmp_path, objects, masks, crowds):
    random = np.random.default_rng(1)
    pairs = [random_image(random, objects, masks, crowds) for _ in range(40)]
    writer, annotations = CocoWriter(["ladder"]), []
    for n, (labels, found) in enumerate(pairs, 1):
        writer.add(f"{n}.png", Detections(found, SHAPE))
        annotations += [
            {"image_id": n, "bbox": a.box, "segmentation": a.segmentation, "iscrowd": int(a.crowd)}
            for a in labels.annotations
        ]
    (tmp_path / "found.json").write_text(text := writer.text())
    truth = {"images": json.loads(text)["images"], "annotations": annotations}
    (tmp_path / "truth.json").write_text(json.dumps(truth))
    expected = reference_figures(tmp_path / "truth.json", tmp_path / "found.json")
    ours = Evaluation("", [tally_of(pairs)]).as_data()
    assert {name: ours[name] for name in expected} == expected
    assert ("outline_f" in ours) == ("outline_f" in expected) and expected["false_boxes"] > 0


def edges_kept(image, mask, box, rotation=0, model=RELEASED_LADDER):
    metrics = PhaseMetrics(inspector_for(Detector.load(model)))
    labels = labelled(thing(box, runs(mask.astype(np.uint8))), shape=mask.shape)
    metrics.add(image, GroundTruth(labels, ["ladder"], rotation))
    return metrics.kept()


@pytest.mark.parametrize("model", [RELEASED_LADDER, "ladder"])
def test_each_phase_drops_clutter_faster_than_the_object(model):
    image, found = ladder()
    objects, clutter = edges_kept(image, found.mask, found.box, model=model)
    assert objects == sorted(objects, reverse=True) and clutter == sorted(clutter, reverse=True)
    assert objects[-1] > 0.6 and clutter[-1] < min(0.3, clutter[0])
    wrong_place, _ = edges_kept(image, np.roll(found.mask, 200, axis=1), found.box, model=model)
    assert wrong_place[-1] < objects[-1] / 2


def test_counting_the_learned_phases_does_not_search_the_frame_again(monkeypatch):
    (image, found), detector = ladder(), Detector.load("ladder")
    metrics = PhaseMetrics(inspector_for(detector))
    alone = edges_kept(image, found.mask, found.box, model="ladder")
    labels = labelled(thing(found.box, runs(found.mask.astype(np.uint8))), shape=image.shape[:2])
    detector.detect(image)
    monkeypatch.setattr(detector.engine_of(detector.models[0]), "detect", None)
    metrics.add(image, GroundTruth(labels, ["ladder"]))
    assert metrics.kept() == alone


def test_a_large_mask_shrinks_as_if_in_one_step():
    mask = cv2.circle(np.zeros((2161, 3839), np.uint8), (2500, 900), 700, 255, 9)
    expected = cv2.resize(mask, (44, 24), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(shrunk(mask, (24, 44)).astype(int), expected, atol=6)


def test_a_turned_camera_keeps_the_same_edges():
    image, found = ladder()
    x, y, width, height = found.box
    turned = np.rot90(image), np.rot90(found.mask), (y, 640 - x - width, height, width)
    assert edges_kept(*turned, rotation=90) == edges_kept(image, found.mask, found.box)


def test_a_track_records_its_first_sight_and_longest_dropout():
    metrics = TrackMetrics()
    for n, seen in enumerate("..xx.xxx...x.."):
        sighting = SimpleNamespace(
            id=7, confirmed=n >= 5, distance=10 - n / 2, detection=SimpleNamespace(score=0.9)
        )
        metrics.add(n / 4, [sighting] if seen == "x" else [])
    (track,) = metrics.records
    assert (track.first_seen, track.last_seen, track.frames) == (0.5, 2.75, 6)
    assert (track.first_distance, track.confirmed_distance, track.nearest) == (9, 7.5, 4.5)
    dropout = track.longest_dropout, track.longest_dropout_at, track.longest_dropout_frames
    assert dropout == (0.75, 2, 3)


def test_a_timeline_of_any_length_is_small_and_loses_no_count():
    timeline, n_frames = Timeline(), 10 * MAX_SPANS + 3
    for n in range(n_frames):
        timeline.add(TimeSpan(n, n, detections=n % 2, nearest=1.5 if n == 777 else None))
    assert MAX_SPANS // 2 < len(timeline.spans) <= MAX_SPANS
    assert len({span.frames for span in timeline.spans[:-1]}) == 1
    assert timeline.whole == TimeSpan(
        0, n_frames - 1, n_frames, detections=n_frames // 2, nearest=1.5
    )


def test_a_gallery_keeps_the_best_of_the_best_subjects():
    kept = gallery.Gallery()
    for rank in np.random.default_rng(0).permutation(300).tolist():
        kept.offer(rank // 10, rank, lambda rank=rank: rank)
    assert kept.tiles == list(range(299, 0, -10))[: gallery.SIZE]
