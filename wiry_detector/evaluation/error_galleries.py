"""Which of a model's results go into the report's galleries: of boxes, points and images."""

from collections.abc import Hashable, Sequence
from functools import partial

import cv2
import numpy as np

from wiry_detector.datasets.keypoints.points import Keypoint
from wiry_detector.datasets.labels.annotation import Annotation
from wiry_detector.datasets.labels.segmentation import CocoBox
from wiry_detector.datasets.matching import FALSE, Matches
from wiry_detector.detections import Detection
from wiry_detector.evaluation.gallery import LABELLED, Gallery, GalleryTile, crop_jpeg
from wiry_detector.evaluation.metrics.points import PointMatches, distance
from wiry_detector.evaluation.metrics.tracks import metres
from wiry_detector.evaluation.outcome import Pair
from wiry_detector.evaluation.sample import GroundTruth, Sample
from wiry_detector.perception.frame import TrackedDetection

NEAR = 0.1  # boxes that overlap less have nothing to do with each other


class BoxGalleries:
    def __init__(self, min_score: float, has_classes: bool) -> None:
        self.misses, self.false_boxes, self.highest, self.lowest = (Gallery() for _ in range(4))
        self._min_score, self._has_classes = min_score, has_classes

    def add_labelled(
        self,
        sample: Sample,
        found: Sequence[Detection],
        truth: GroundTruth,
        matches: Matches,
        confused: Sequence[Pair],
    ) -> None:
        accepted = np.array([one.score >= self._min_score for one in found], bool)
        for number in set(range(len(truth.objects))) - set(matches.by_iou[accepted].tolist()):
            taken = next((one for one in confused if one.labelled is truth.objects[number]), None)
            self._add_miss(sample, found, truth, matches, number, taken)
        for number in np.flatnonzero(accepted & (matches.by_iou == FALSE)).tolist():
            one, overlap = found[number], matches.ious[number].max(initial=0)
            cause = "On no object"
            if taken := next((pair for pair in confused if pair.found is one), None):
                cause = f"IoU {taken.iou:.2f} with an object ({taken.labelled.label})"
            elif overlap >= NEAR:
                nearest = truth.objects[int(matches.ious[number].argmax())]
                cause = f"IoU {overlap:.2f} with an object{self._class_of(nearest)}"
            texts = f"Score {one.score:.2f}{self._class_of(one)}", cause
            _offer(
                self.false_boxes,
                (sample.name, number),
                one.score,
                sample,
                one.box,
                [one],
                truth,
                texts,
            )

    def add_unlabelled(
        self,
        sample: Sample,
        accepted: Sequence[Detection],
        tracked: Sequence[TrackedDetection] | None,
    ) -> None:
        """A track has one place in a gallery, or its neighbouring frames would fill it."""
        for number, one in enumerate(accepted):
            subject: Hashable = sample.name, number
            detail = "{2:.0f} x {3:.0f} px".format(*one.box)
            if tracked is not None:
                track, distance = tracked[number].id, metres(tracked[number])
                subject = track
                detail = f"Track {track}" + ("" if distance is None else f", at {distance:.1f} m")
            texts = f"Score {one.score:.2f}{self._class_of(one)}", detail
            for gallery, rank in ((self.highest, one.score), (self.lowest, -one.score)):
                _offer(gallery, subject, rank, sample, one.box, [one], None, texts)

    def _add_miss(
        self,
        sample: Sample,
        found: Sequence[Detection],
        truth: GroundTruth,
        matches: Matches,
        number: int,
        taken: Pair | None,
    ) -> None:
        missed, ious = truth.objects[number], matches.ious[:, number]
        shown, cause, score = [], "No box near it", 0.0
        if taken:
            shown = [taken.found]
            cause = f"Taken for {taken.found.label}, score {taken.found.score:.2f}"
        elif number in matches.by_iou:
            shown = [found[matches.by_iou.tolist().index(number)]]
            score = shown[0].score
            cause = f"Boxed, but scored only {score:.2f}"
        elif ious.max(initial=0) >= NEAR:
            shown = [found[int(ious.argmax())]]
            cause = f"Nearest box{self._class_of(shown[0])}: "
            cause += f"IoU {ious.max():.2f}, score {shown[0].score:.2f}"
        # The largest are the nearest, and those with no box at all are the hardest to mend.
        rank = truth.height(missed) / max(truth.shape) * (1 - score)
        texts = f"{truth.height(missed):.0f} px tall{self._class_of(missed)}", cause
        _offer(self.misses, (sample.name, number), rank, sample, missed.box, shown, truth, texts)

    def _class_of(self, one: Annotation | Detection) -> str:
        return f" ({one.label})" if self._has_classes else ""


def _offer(
    gallery: Gallery,
    subject: Hashable,
    rank: float,
    sample: Sample,
    box: CocoBox,
    shown: Sequence[Detection],
    truth: GroundTruth | None,
    texts: tuple[str, str],
) -> None:
    gallery.offer(
        subject,
        rank,
        lambda: GalleryTile(
            crop_jpeg(sample.image, box, shown, truth, sample.rotation), *texts, sample.name
        ),
    )


class PointGalleries:
    """A part has one place in each gallery, or the worst part would fill it."""

    def __init__(self, min_score: float) -> None:
        self.misses, self.false_parts = Gallery(), Gallery()
        self._min_score = min_score

    def add(self, sample: Sample, matches: PointMatches) -> None:
        points, found, owners = matches
        by_owner = dict(zip(owners.tolist(), found, strict=True))
        for number, point in enumerate(points):
            own = by_owner.get(number)
            if own and own.score >= self._min_score:
                continue
            guess = own or min(found, key=partial(distance, point=point), default=None)
            shown = [guess] if guess and distance(guess, point) < float("inf") else []
            cause = "No guess"
            if shown:
                away = distance(shown[0], point)
                cause = f"Best guess {away:.0f} px away, score {shown[0].score:.2f}"
            tile = partial(_tile, sample, [point], shown, point.part, cause)
            self.misses.offer(point.part, -own.score if own else 1, tile)
        for one, owner in zip(found, owners, strict=True):
            if owner == FALSE and one.score >= self._min_score:
                same = [point for point in points if distance(one, point) < float("inf")]
                cause = "Not clicked in this image"
                if same:
                    cause = f"{min(distance(one, point) for point in same):.0f} px from its point"
                tile = partial(
                    _tile, sample, same, [one], f"{one.label}: score {one.score:.2f}", cause
                )
                self.false_parts.offer(one.label, one.score, tile)


def _tile(
    sample: Sample,
    points: Sequence[Keypoint],
    shown: Sequence[Detection],
    headline: str,
    detail: str,
) -> GalleryTile:
    image, zoom = sample.image.copy(), max(round(len(sample.image) / 600), 1)
    for point in points:
        at = int(point.x), int(point.y)
        cv2.drawMarker(image, at, LABELLED, cv2.MARKER_CROSS, 9 * zoom, zoom)
    x, y = points[0][1:3] if points else shown[0].centre
    jpeg = crop_jpeg(image, (x - 8, y - 8, 16, 16), shown, None, sample.rotation)
    return GalleryTile(jpeg, headline, detail, sample.name)


class PresenceGalleries:
    def __init__(self, min_score: float) -> None:
        self.misses, self.false_alarms = Gallery(), Gallery()
        self.n_misses = self.n_false_alarms = 0
        self._min_score = min_score

    def add(self, sample: Sample, found: Sequence[Detection]) -> None:
        score = found[0].score if found else 0.0
        is_accepted = bool(found) and score >= self._min_score

        def tile() -> GalleryTile:
            whole = 0, 0, sample.image.shape[1], sample.image.shape[0]
            jpeg = crop_jpeg(sample.image, whole, found[:1], None, sample.rotation)
            return GalleryTile(jpeg, f"Score {score:.2f}" if found else "No box", "", sample.name)

        if sample.shows and not is_accepted:
            self.n_misses += 1
            self.misses.offer(sample.time, -score, tile)
        elif is_accepted and not sample.shows:
            self.n_false_alarms += 1
            self.false_alarms.offer(sample.time, score, tile)
