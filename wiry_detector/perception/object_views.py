"""The few views of an object that are worth keeping: the latest, and those from other places."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wiry_detector.perception.range_fusion import View
from wiry_detector.perception.viewpoint import wrapped

_MAX_VIEWS = 8
# Views from farther back along the path have drifted too much to be of use.
_MAX_TRAVEL = 8.0


class KeptView(NamedTuple):
    view: View
    ground: np.ndarray
    """(n, 2): what it showed of the object's extent."""


@dataclass(frozen=True, eq=False)
class ObjectViews:
    latest: KeptView
    kept: tuple[KeptView, ...] = ()

    @property
    def by_depth(self) -> bool:
        return any(one.view.trust > 0.9 for one in (*self.kept, self.latest))

    def distinct(self) -> list[View]:
        """Those that tell different things, with the latest last."""
        latest = self.latest.view
        return [*(one.view for one in self.kept if _is_another(one.view, latest)), latest]

    def pieces(self) -> list[np.ndarray]:
        """The ground that was shown by views which the image cut."""
        return [one.ground for one in self.kept if not one.view.is_whole]

    def with_ground(self, ground: np.ndarray) -> "ObjectViews":
        """Keeps this as what the latest view showed."""
        kept = (one._replace(ground=ground) if one is self.latest else one for one in self.kept)
        return replace(self, kept=tuple(kept))

    def with_view(self, new: KeptView, anchored: bool) -> "ObjectViews":
        """Without odometry, only the latest has a known place."""
        new = _averaged(new, self.latest, anchored)
        if not anchored:
            return replace(self, latest=new)
        view = new.view
        kept = [one for one in self.kept if view.travelled - one.view.travelled < _MAX_TRAVEL]
        if kept and _has_moved(kept[-1].view, view):
            kept = []
        if not kept or _is_another(kept[-1].view, view):
            kept.append(new)
        if len(kept) > _MAX_VIEWS:
            # The first and the last give the longest baseline.
            gaps = [_gap(a.view, b.view) for a, b in pairwise(kept)]
            del kept[1 + int(np.argmin(np.add(gaps[:-1], gaps[1:])))]
        return ObjectViews(new, tuple(kept))


def _averaged(new: KeptView, latest: KeptView, anchored: bool) -> KeptView:
    """From one place, the boxes differ by noise."""
    view, last = new.view, latest.view
    cuts = [(v.cut_left, v.cut_right, v.cut_top, v.cut_bottom) for v in (view, last)]
    turn = wrapped(view.bearing - last.bearing)
    if _gap(view, last) >= 0.02 or cuts[0] != cuts[1] or abs(turn) >= view.half_angle / 2:
        return new
    share = 0.3 if anchored else 0.6
    view = view._replace(
        bearing=view.bearing - (1 - share) * turn,
        **{
            name: share * getattr(view, name) + (1 - share) * getattr(last, name)
            for name in ("half_angle", "top", "bottom", "on_edge")
        },
    )
    if last.trust > view.trust and anchored and abs(view.bottom - last.bottom) < 0.02:
        # A frame without depth takes nothing from what depth has shown.
        return latest._replace(view=view._replace(measured=last.measured, trust=last.trust))
    return new._replace(view=view)


def _gap(one: View, other: View) -> float:
    return math.hypot(one.x - other.x, one.y - other.y, one.z - other.z)


def _is_another(kept: View, view: View) -> bool:
    """Whether two views tell different things."""
    panned = not view.is_whole and abs(wrapped(view.bearing - kept.bearing)) > 0.2
    return panned or _gap(kept, view) > 0.12 or (kept.is_whole and not view.is_whole)


def _has_moved(kept: View, view: View) -> bool:
    """Whether the object is elsewhere, as seen from one place."""
    turn = abs(wrapped(view.bearing - kept.bearing))
    return kept.is_whole and view.is_whole and _gap(kept, view) < 0.03 and turn > view.half_angle
