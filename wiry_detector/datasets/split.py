"""Holding out images so that none is a near-copy of one that is learned from."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from wiry_detector.datasets.labels.annotation import LabelledImage
from wiry_detector.datasets.labels.folders import UPLOAD_HASHES
from wiry_detector.datasets.similarity import NEAR_COPY, shifted_similarity, signatures
from wiry_detector.io.recordings.names import moment_of

LONG_RUN = 20  # near-copies in a chain, from which a stretch may be cut
NEIGHBOURS = 3  # in name order, which are compared at every shift
STRETCHES_TRIED = 12
STARTS_TRIED = 50
BLOCK = 256
SAME_MOMENT = 4 * 10**8  # nanoseconds, within which frames are near-copies however they look
ROBOFLOW_COPY = re.compile(r"\.rf\.[0-9a-f]{32}$")  # ends each altered copy of one original


def link_near_copies(images: Sequence[LabelledImage]) -> sparse.csr_matrix:
    """A symmetric graph whose edges are the shorter, the more alike their two images are."""
    known = [n for n, image in enumerate(images) if image.thumbnail is not None]
    known.sort(key=lambda n: re.sub(r"\d+", lambda m: m[0].zfill(20), str(images[n].path)))
    thumbnails = [np.asarray(images[n].thumbnail) for n in known]
    if not known:
        return sparse.csr_matrix((len(images), len(images)))
    origins = [ROBOFLOW_COPY.split(images[n].path.stem) for n in known]
    plain, mirrored = signatures(thumbnails), signatures([np.fliplr(one) for one in thumbnails])
    blocks = []
    for start in range(0, len(known), BLOCK):
        rows = plain[start : start + BLOCK]
        similarity = np.triu(np.maximum(rows @ plain.T, rows @ mirrored.T), start + 1)
        for one, row in enumerate(similarity, start):
            for other in range(one + 1, min(one + 1 + NEIGHBOURS, len(known))):
                same_origin = len(origins[one]) > 1 and origins[one] == origins[other]
                shifted = shifted_similarity(thumbnails[one], thumbnails[other])
                row[other] = max(row[other], shifted, same_origin)
        blocks.append(sparse.coo_matrix(np.where(similarity > NEAR_COPY, 1.01 - similarity, 0)))
    edges, numbers = sparse.vstack(blocks).tocoo(), np.array(known)
    graph = sparse.csr_matrix(
        (edges.data, (numbers[edges.row], numbers[edges.col])), (len(images), len(images))
    )
    return graph + graph.T


def _timelines(images: Sequence[LabelledImage]) -> list[np.ndarray]:
    """For each recording that images are named after, a row of stamps and one of their numbers."""
    frames = defaultdict(list)
    for number, image in enumerate(images):
        if moment := moment_of(UPLOAD_HASHES.sub("", image.path.name)):
            frames[moment[0]].append((moment[1], number))
    return [np.array(sorted(rows), np.uint64).T for _, rows in sorted(frames.items())]


def _link_moments(timelines: Sequence[np.ndarray], count: int) -> sparse.csr_matrix:
    links = sparse.lil_matrix((count, count))
    for stamps, numbers in timelines:
        for place, end in enumerate(np.searchsorted(stamps, stamps + np.uint64(SAME_MOMENT))):
            links[int(numbers[place]), numbers[place + 1 : end].astype(int)] = 1 - NEAR_COPY
    return (links + links.T).tocsr()


@dataclass
class Split:
    """Near-copies go to one side together. A recording's frames, or a run of near-copies too long
    for that, give a stretch, and the frames that border on it go to neither side."""

    links: sparse.csr_matrix
    kinds: np.ndarray  # (2, n) bool: the images with the object, and those without
    val: np.ndarray  # (n,) bool

    @classmethod
    def draw(
        cls, images: Sequence[LabelledImage], share: float, random: np.random.Generator
    ) -> "Split":
        shows = np.array([bool(image.objects) for image in images], bool)
        timelines = _timelines(images)
        links = link_near_copies(images) + _link_moments(timelines, len(images))
        split = cls(links, np.array([shows, ~shows]), np.zeros_like(shows))
        recordings = [numbers.astype(int) for _, numbers in timelines]
        loose = split._hold_recordings(recordings, share, random)
        totals = split.kinds.sum(axis=1)
        wanted = np.maximum(np.rint(share * totals), totals > 1).astype(int)
        split._hold(loose, wanted, share, random)
        return split

    @property
    def train(self) -> np.ndarray:
        return ~self.val if self.leaks else self._apart_from(self.val)

    @property
    def leaks(self) -> bool:
        """Whether the images are so alike that keeping the sides apart would leave too few."""
        return not self._leaves_enough(self.val)

    def _hold_recordings(
        self, recordings: Sequence[np.ndarray], share: float, random: np.random.Generator
    ) -> np.ndarray:
        """Holds a stretch in time of each that is long enough. Returns the other images."""
        loose, last_resort = np.ones_like(self.val), None
        for frames in sorted(recordings, key=lambda frames: self._vital[frames].sum()):
            if 0 < (count := round(share * len(frames))) < len(frames):
                loose[frames] = False
                more, is_apart = self._stretch_in_time(frames, count, random)
                self.val, last_resort = more if is_apart else self.val, more
        if last_resort is not None and not (self._vital & (self.val | loose)).any():
            self.val = self.val | last_resort
        return loose

    def _stretch_in_time(
        self, frames: np.ndarray, count: int, random: np.random.Generator
    ) -> tuple[np.ndarray, bool]:
        """What is held and `count` successive frames, and whether enough lie apart from those."""
        vital = self._vital[frames] if self._vital[frames].any() else np.ones(len(frames), bool)
        # A few frames can spare none. Of many, see `_stretch`.
        ample = len(frames) - count * (2 if len(frames) >= LONG_RUN else 1)
        starts = random.permutation(len(frames) - count + 1)
        options = []
        for start in [one for one in starts if vital[one : one + count].any()][:STARTS_TRIED]:
            more = self.val.copy()
            more[frames[start : start + count]] = True
            apart = self._apart_from(more)[frames]
            is_apart = 2 * (vital & apart).sum() >= vital.sum() and self._leaves_enough(more)
            is_typical = 2 * vital[start : start + count].mean() >= vital.mean()
            options.append(((is_apart, is_typical, min(apart.sum(), ample)), more))
        (is_apart, *_), more = max(options, key=lambda option: option[0])
        return more, bool(is_apart)

    def _hold(
        self, loose: np.ndarray, wanted: np.ndarray, share: float, random: np.random.Generator
    ) -> None:
        count, group_of = csgraph.connected_components(self.links, directed=False)
        sizes = np.bincount(group_of)
        is_loose = np.bincount(group_of, ~loose) == 0
        is_long = sizes >= max(LONG_RUN, wanted.sum())
        for group in np.flatnonzero(is_long & is_loose):
            more = self._stretch(group_of == group, round(share * sizes[group]), random)
            if self._leaves_enough(more):
                self.val = more
        for group in random.permutation(count):
            more = self.val | (group_of == group)
            before, after = self._count(self.val), self._count(more)
            is_needed = ((before < wanted) & (after > before)).any()
            fits = is_loose[group] and (after <= 1.5 * wanted).all()
            if is_needed and fits and self._leaves_enough(more):
                self.val = more
        for kind, quota in zip(self.kinds, wanted, strict=True):
            among = kind & loose & ~self.val
            if (n_val := (kind & self.val).sum()) < quota / 2 and among.any():
                more = self._stretch(among, quota - n_val, random)
                # Images without the object are not worth spoiling the split for.
                is_vital = np.array_equal(kind, self.kinds[0]) or not self.val.any()
                if self._leaves_enough(more) or (is_vital and not n_val):
                    self.val = more

    def _stretch(self, among: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
        """What is held, and `count` more that lie together and border on few others."""
        members, options = np.flatnonzero(among), []
        for start in random.permutation(members)[:STRETCHES_TRIED]:
            distances = csgraph.dijkstra(self.links, indices=start)[members]
            options.append(self.val.copy())
            options[-1][members[np.argsort(distances, kind="stable")[:count]]] = True
        # Not simply the fewest: that is always a run's end, whose views no other frame can teach.
        ample = self._apart_from(self.val).sum() - 2 * count
        return max(options, key=lambda val: min(self._apart_from(val).sum(), ample))

    def _apart_from(self, val: np.ndarray) -> np.ndarray:
        return ~val & (self.links @ val == 0)

    def _count(self, chosen: np.ndarray) -> np.ndarray:
        return (self.kinds & chosen).sum(axis=1)

    def _leaves_enough(self, val: np.ndarray) -> bool:
        return bool(2 * (self._vital & self._apart_from(val)).sum() >= self._vital.sum())

    @property
    def _vital(self) -> np.ndarray:
        """The images with the object, or all where none shows it."""
        return self.kinds[0] if self.kinds[0].any() else self.kinds[1]
