"""A quick camera's frames between those that are ranged."""

import numpy as np
import pytest

from tools.render.drive import Drive, framework
from wiry_detector.perception import processor

SEAT = framework()


@pytest.fixture
def ranged(monkeypatch):
    """Has an entry for each detection that is ranged."""
    events, sight = [], processor.sight
    monkeypatch.setattr(processor, "sight", lambda *given: events.append("ranged") or sight(*given))
    return events


def test_every_frame_has_its_own_distance_and_cloud_though_a_third_are_ranged(ranged):
    drive = Drive([SEAT], rate=30)
    for x in np.linspace(-2.6, -2.0, 12):
        result = drive.step(x, depth=True)
        assert result.tracked[0].distance == pytest.approx(-x, abs=0.02) and len(result.obstacles)
    assert len(ranged) == 4


def test_a_new_object_is_ranged_at_once_and_a_moved_one_within_four_frames():
    drive = Drive([], rate=30)
    drive.step(-2.4, depth=True)
    drive.props = [SEAT]
    assert drive.step(-2.4, depth=True).tracked[0].distance == pytest.approx(2.4, abs=0.02)
    drive.props = [SEAT.at(-0.2, 0)]
    moved = drive.stay(4 / 30, -2.4, depth=True)
    assert moved.tracked[0].distance == pytest.approx(2.2, abs=0.02)


@pytest.mark.parametrize(("rate", "options"), [(10, {}), (30, {"pose": None})])
def test_every_frame_is_ranged_if_they_come_slowly_or_without_odometry(ranged, rate, options):
    Drive([SEAT], rate=rate).stay(6 / rate, -2.4, **options)
    assert len(ranged) == 6


def test_a_quick_camera_removes_an_object_as_soon_as_a_slow_one():
    def seconds_until_removal(rate):
        drive = Drive([SEAT], rate=rate)
        drive.stay(1, -2.4)
        drive.props = []
        return next(n for n in range(5 * rate) if not drive.step(-2.4).objects) / rate

    assert seconds_until_removal(30) == pytest.approx(seconds_until_removal(10), abs=0.25)
