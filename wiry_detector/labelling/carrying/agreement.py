"""A frame's boxes, from what the labelled frames before and after it tell."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from wiry_detector.labelling.carrying.scene import window
from wiry_detector.labelling.carrying.tracking import Account, Sighting, overlap

Doubt = Literal["box", "view"]
"""Why a frame is left out: an object's box is unsure, or a new object may be in view."""
_SAME_OBJECT = 0.55  # the overlap of two sightings
_NEW_OBJECT = 0.4  # the share of new pixels in a square of the least object's size


def agree(accounts: Sequence[Account], least_side: float) -> list[Sighting] | Doubt:
    """Every object in the frame, or else a doubt. `least_side` is a share of its longer side."""
    near, *others = sorted(accounts, key=lambda account: account.n_steps)
    far = others[0] if others else near._replace(sightings=[])
    share = near.n_steps / (near.n_steps + far.n_steps)
    pairs = _pairs(near.sightings, far.sightings)
    found = []
    for number, one in enumerate(near.sightings):
        if number in pairs:
            found.append(_blended(one, far.sightings[pairs[number]], share))
        elif one.is_sure or one.annotation.crowd:
            found.append(one)
        else:
            return "box"
    for number, one in enumerate(far.sightings):
        if number in pairs.values():
            continue
        if one.annotation.crowd:
            found += [one] * (one.is_followed and not any(_may_be(one, other) for other in found))
        elif _is_entering(one, near):
            found.append(one)
        elif one.is_sure or not any(_may_be(one, other) for other in found):
            return "box"
    is_new = near.is_new & far.is_new
    for one in found:  # the view through an object changes all the time
        is_new[window(one.box, is_new.shape)] = False
    side = max(round(least_side * max(is_new.shape)), 1)
    density = cv2.blur(is_new.astype(np.float32), (side, side), borderType=cv2.BORDER_CONSTANT)
    return "view" if density.max() > _NEW_OBJECT else found


def _pairs(near: Sequence[Sighting], far: Sequence[Sighting]) -> dict[int, int]:
    """The numbers of the sightings that are of one object, the best matches first."""
    options = [
        (overlap(one.box, other.box), n, m)
        for n, one in enumerate(near)
        for m, other in enumerate(far)
        if one.annotation.label == other.annotation.label and one.is_followed and other.is_followed
    ]
    pairs: dict[int, int] = {}
    for shared, n, m in sorted(options, reverse=True):
        if shared >= _SAME_OBJECT and n not in pairs and m not in pairs.values():
            pairs[n] = m
    return pairs


def _blended(near: Sighting, far: Sighting, share: float) -> Sighting:
    """Each drifts from its own labelled frame, so that their errors cancel in the mean."""
    shares = np.where(near.is_cut == far.is_cut, share, near.is_cut)
    return near._replace(box=near.box + shares * (far.box - near.box))


def _is_entering(one: Sighting, near: Account) -> bool:
    """Whether it lies where the nearer labelled frame could not have shown it."""
    return (
        one.is_sure
        and near.is_new[window(one.box, near.is_new.shape)].mean() > _NEW_OBJECT
        and not any(_may_be(one, other) for other in near.sightings)
    )


def _may_be(one: Sighting, other: Sighting) -> bool:
    return one.annotation.label == other.annotation.label and overlap(one.box, other.box) > 0.2
