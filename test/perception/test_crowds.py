"""Boxes of pieces, of neighbours and under glare must free no place that is taken."""

from dataclasses import replace
from itertools import cycle

import cv2
import numpy as np
import pytest

from test.perception.stage import detection
from tools.render.drive import Drive, blocks, framework

SEAT = framework(0.45)
ROW = [SEAT.at(0, y) for y in (0.6, 0, -0.6)]
TABLE = blocks(
    [((0.2, -1.3, 0.68), (1.0, 1.3, 0.75))]
    + [((x, y, 0), (x + 0.05, y + 0.05, 0.7)) for x in (0.2, 0.95) for y in (-1.3, 0, 1.25)],
    (40, 90, 30),
)


def piece(start, end, **changes):
    """Keeps this part of each box's width."""

    def edit(found):
        x, y, width, height = found.box
        left, right = round(start * width), round(end * width)
        box, patch = (x + left, y, right - left, height), found.patch[:, left:right]
        return replace(found, box=box, patch=patch, origin=box[:2], **changes)

    return edit


def together(*props):
    return replace(props[0], triangles=np.vstack([one.triangles for one in props]))


def show(drive, detected, everything):
    drive.props, drive.scenery = [detected], everything


@pytest.mark.parametrize("depth", [False, True])
def test_a_box_that_slides_along_a_row_leaves_every_seat_an_obstacle(depth):
    drive = Drive([])
    show(drive, together(*ROW), [TABLE])
    for x, start in zip(np.linspace(-2.8, -1.9, 15), np.linspace(0, 0.72, 15), strict=True):
        drive.step(x, edit=piece(start, start + 0.28), depth=depth)
    drive.stay(3, -1.9, edit=piece(0.72, 1), depth=depth)
    assert min(map(drive.costmap.cover, ROW)) >= 0.5
    assert all(covers_middle(drive, seat) for seat in ROW)


def covers_middle(drive, prop):
    middle = prop.triangles.mean(axis=(0, 1))[:2].tolist()
    objects = drive.results[-1].objects
    return any(cv2.pointPolygonTest(one.footprint, middle, False) > 0 for one in objects)


@pytest.mark.parametrize("depth", [False, True])
@pytest.mark.parametrize("neighbour", [ROW[2], SEAT.at(0.7, -0.3)], ids=["beside", "behind"])
def test_a_box_round_two_seats_does_not_carry_one_onto_the_other(neighbour, depth):
    drive, seats = Drive([]), [SEAT, neighbour]
    for index, x in enumerate(np.linspace(-2.4, -1.3, 18)):
        show(drive, (SEAT, together(*seats), neighbour)[index // 6], seats)
        drive.step(x, -0.2, depth=depth)
    drive.stay(3, -1.3, -0.2, depth=depth)
    assert drive.costmap.cover(SEAT) >= 0.5 and all(covers_middle(drive, one) for one in seats)


def test_a_look_at_one_empty_place_does_not_clear_the_seat_that_shared_its_box():
    drive, seats = Drive([]), [SEAT, ROW[2]]
    for detected in (together(*seats), ROW[2]):
        show(drive, detected, seats)
        for x in np.linspace(-2.4, -1.8, 10):
            drive.step(x, -0.3, depth=True)
    drive.props, drive.scenery = [], [SEAT]
    drive.stay(4, -1.8, -0.3, depth=True)
    assert covers_middle(drive, SEAT)


@pytest.mark.parametrize("depth", [False, True])
def test_a_table_seen_piece_by_piece_is_one_whole_obstacle(depth):
    drive = Drive([TABLE])
    pieces = [(0, 0.5)] * 4 + [(0.45, 1)] * 4 + [(0.2, 0.6)] * 4 + [(0, 0.4)] * 4
    for x, shares in zip(np.linspace(-3, -2.1, 16), pieces, strict=True):
        result = drive.step(x, edit=piece(*shares, label="table"), depth=depth)
    assert len(result.objects) == 1
    (table,) = result.objects
    assert all(cv2.pointPolygonTest(table.footprint, (0.6, y), False) > 0 for y in (-1, 0, 1))
    assert table.centre[:2] == pytest.approx((0.6, 0), abs=0.3)
    assert max(table.size[:2]) == pytest.approx(2.6, rel=0.2)


def as_table(found):
    return replace(found, label="table")


def test_a_table_seen_from_its_end_leaves_the_aisle_beside_it_free():
    # From 0.5 to 1.3 m left of the robot's way, with a panel along that side.
    table = blocks(
        [((0, 0.5, 0), (2.6, 0.55, 0.7)), ((0, 0.5, 0.7), (2.6, 1.3, 0.75))], (40, 90, 30)
    )
    drive = Drive([table])
    for x in np.arange(-2.4, -1, 0.2):
        result = drive.step(x, edit=as_table, depth=True)
    (found,) = result.objects
    assert found.footprint[:, 1].min() > 0.35 and found.footprint[:, 0].max() > 1.8


@pytest.mark.parametrize(("score", "n_objects"), [(0.8, 0), (0.99, 1)])
def test_a_patch_of_floor_is_a_table_only_if_the_detector_is_sure(score, n_objects):
    patch = detection(100, 160, 120, 60, score, "table", (240, 320))
    result = Drive([SEAT.at(1, 1)]).stay(2, -2.4, edit=lambda _: patch, depth=True)
    assert len(result.objects) == n_objects


def test_a_box_that_depth_does_not_show_adds_nothing_to_a_table_that_it_has_shown():
    drive = Drive([TABLE])
    (before,) = drive.stay(1, -2.4, edit=as_table, depth=True).objects
    # It begins under the table's end, and its mask lies beyond that.
    stray = detection(228, 100, 86, 45, 0.99, "table", (240, 320))
    stray.patch[:, :72] = False
    drive.props.append(SEAT.at(3, 0))
    found = iter([as_table, lambda _: stray] * 5)
    (after,) = drive.stay(1, -2.4, edit=lambda one: next(found)(one), depth=True).objects
    assert after.footprint[:, 1].min() > before.footprint[:, 1].min() - 0.05


def test_a_box_that_splits_in_two_leaves_one_object():
    drive = Drive([SEAT])
    drive.stay(1, -1.5)
    drive.props = [SEAT, SEAT]
    halves = iter([piece(0, 1, label="ladder", score=0.9), piece(0, 0.4, score=0.7)])
    drive.step(-1.5, edit=lambda found: next(halves)(found))
    assert drive.events() == ["appeared"]


def test_a_post_of_a_seat_that_is_called_a_ladder_is_no_second_object():
    def post(found):
        x, y, width, height = found.box
        box = x, y, width // 4, height // 2
        return replace(found, label="ladder", box=box, patch=found.patch[: box[3], : box[2]])

    drive, edits = Drive([SEAT, SEAT]), cycle([lambda found: found, post])
    drive.stay(1, -1.2, edit=lambda found: next(edits)(found), depth=True)
    assert drive.events() == ["appeared"]


def test_a_box_under_glare_moves_nothing():
    def glare(image):
        return cv2.convertScaleAbs(image, alpha=6, beta=60)

    def shortened(found):
        x, y, width, height = found.box
        return replace(found, box=(x + 8, y, width - 8, height - 7))

    drive = Drive([SEAT])
    (before,) = drive.stay(1, -2.4).objects
    (after,) = drive.stay(2, -2.4, edit=shortened, spoil=glare).objects
    assert np.array_equal(after.footprint, before.footprint)


def test_an_object_that_was_never_seen_well_is_still_refined():
    drive = Drive([SEAT])
    for x in np.arange(-4, -1, 0.3):
        drive.step(x, spoil=lambda image: np.where(np.arange(320)[:, None] > 150, 250, image))
    first, last = (drive.results[index].objects[0] for index in (0, -1))
    assert last.covariance[0, 0] < first.covariance[0, 0] / 2
