from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from test.perception.stage import CAMERA, LEVEL, Stage, detection
from wiry_detector.perception.camera import Camera
from wiry_detector.perception.depth import DepthImage
from wiry_detector.perception.geometry import FrameGeometry
from wiry_detector.perception.mount import Mount, ranges
from wiry_detector.perception.object_model import ObjectModel
from wiry_detector.perception.range_fusion import estimate_range
from wiry_detector.perception.ranging import sight
from wiry_detector.perception.viewpoint import Viewpoint

UNMOUNTED = Mount.from_angles(None)


class Located:
    """What one frame gives: a position, and obstacle points in the level frame."""

    def __init__(self, found, geometry):
        sighting = sight(found, np.zeros(found.frame_shape, np.uint8), geometry, Viewpoint())
        self.estimate = estimate_range([sighting.view], found.label)
        self.position = sighting.position(self.estimate)
        self.by_depth, self.points = sighting.solid is not None, np.empty((0, 3))
        if sighting.can_stand:
            model = ObjectModel(1, sighting, 0.0, 0.0)
            model.see(sighting, SimpleNamespace(camera=""), 0.0, 0.0)
            self.points, self.bars = model.footprint.points, model.footprint.bars


def nearest(located):
    return ranges(located.points).min()


@pytest.mark.parametrize("distance", [0.6, 1.5, 4.0])
def test_depth_finds_the_bars_though_most_of_their_pixels_are_wrong(distance):
    stage = Stage(distance)
    located = Located(stage.detection(), stage.geometry(stage.metres(good_share=0.3)))
    assert located.by_depth
    assert located.position[2] == pytest.approx(distance, abs=0.01)
    assert 0.85 * distance - 0.05 < nearest(located) < distance


def test_a_few_stray_depth_pixels_do_not_decide_the_distance():
    stage = Stage(3.0)
    metres = stage.metres(good_share=0.3)
    metres[np.random.default_rng(1).random(metres.shape) < 0.002] = 0.7
    located = Located(stage.detection(), stage.geometry(metres))
    assert located.position[2] == pytest.approx(3.0, abs=0.01)


def test_depth_from_another_camera_is_registered():
    other = Camera(424, 240, 215.0, 215.0, 210.0, 122.0)
    pose = np.eye(4)
    pose[:3, 3] = offset = (0.08, 0.0, 0.02)
    metres = Stage(1.5, left=0.3, camera=other).metres(0.3, offset)
    geometry = FrameGeometry(CAMERA, LEVEL, DepthImage(metres, other, pose))
    located = Located(Stage(1.5, left=0.3).detection(), geometry)
    assert located.position[[0, 2]] == pytest.approx([-0.3, 1.5], abs=0.01)
    assert located.bars[:, 1].min() == pytest.approx(0.0, abs=0.02)
    assert located.bars[:, 1].max() == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize(
    "stage",
    [
        Stage(2.0, left=-0.4),
        Stage(2.0, mount=Mount.from_angles(1.0, pitch=0.3)),
        *(Stage(2.0, mount=Mount.from_angles(0.3, turn=turn)) for turn in (90, 180, 270)),
        Stage(1.0, camera=replace(CAMERA, distortion=(-0.3, 0.1, 0, 0, 0, 0, 0, 0))),
        Stage(1.0, camera=replace(CAMERA, distortion=(-0.1, 0, 0, 0), fisheye=True)),
    ],
    ids=["aside", "pitched", "90", "180", "270", "barrel", "fisheye"],
)
def test_feet_on_the_floor_give_the_distance(stage):
    located = Located(stage.detection(), stage.geometry())
    assert not located.by_depth
    assert stage.mount.to_level(located.position)[0] == pytest.approx(stage.distance, rel=0.1)
    assert 0.75 * stage.distance < nearest(located) < np.hypot(stage.distance, 0.1)


def test_depth_that_shows_only_the_wall_gives_way_to_the_floor():
    stage = Stage(2.0)
    located = Located(stage.detection(), stage.geometry(stage.metres(good_share=0)))
    assert not located.by_depth
    assert located.position[2] == pytest.approx(2.0, rel=0.02)


@pytest.mark.parametrize("with_depth", [False, True], ids=["no depth", "depth on the wall"])
def test_an_object_whose_feet_are_cut_off_is_a_deep_obstacle_with_no_position(with_depth):
    stage = Stage(0.6)
    located = Located(stage.detection(), stage.geometry(stage.metres(0) if with_depth else None))
    assert located.position is None
    assert nearest(located) < 0.5 and located.points[:, 0].max() > 1.2


def test_a_box_that_ends_above_the_horizon_has_no_position_and_is_no_obstacle():
    located = Located(detection(300, y=10, height=200), FrameGeometry(CAMERA, LEVEL))
    assert located.position is None and not len(located.points)


@pytest.mark.parametrize(
    ("legs", "distance"), [((-0.28, 0.28), 1.6), ((), 2.0)], ids=["legs", "none"]
)
def test_a_scan_that_hits_the_legs_outweighs_the_floor(legs, distance):
    stage, wall = Stage(2.0), [(6.0, y, 0.0) for y in np.linspace(-3, 3, 100)]
    scan = LEVEL.to_optical(np.array(wall + [(1.6, 0.8 * y, 0.0) for y in legs]))
    located = Located(stage.detection(), replace(stage.geometry(), scan=scan))
    assert located.position[2] == pytest.approx(distance, rel=0.06)


def test_a_tiny_object_with_an_empty_centre():
    metres = np.full((480, 640), 5.0, np.float32)
    metres[100:103, 200:203] = 1.5
    metres[101, 201] = 0
    geometry = FrameGeometry(CAMERA, UNMOUNTED, DepthImage(metres, CAMERA))
    assert Located(detection(200, 100, 3, 3), geometry).position[2] == pytest.approx(1.5)


def test_flat_depth_with_no_floor_to_check_it_is_not_relied_on():
    geometry = FrameGeometry(CAMERA, UNMOUNTED, DepthImage(np.full((480, 640), 4.0), CAMERA))
    assert nearest(Located(Stage(2.0).detection(), geometry)) < 2.0


@pytest.mark.parametrize("with_depth", [False, True])
def test_the_footprint_leaves_no_way_between_the_legs(with_depth):
    stage = Stage(2.02)
    geometry = stage.geometry(stage.metres(0.3) if with_depth else None)
    points = Located(stage.detection(), geometry).points
    low = points[np.abs(points[:, 2] + LEVEL.height - 0.15) < 1e-6]
    cells = set(map(tuple, np.floor(low[:, :2] / 0.05).astype(int).tolist()))
    assert cells >= {(40, column) for column in range(-6, 6)}
    assert points[:, 2].max() + LEVEL.height == pytest.approx(1.15, abs=0.15)


def part(y):
    return replace(detection(300, y, 28, 28, label="handle"), is_part=True)


@pytest.mark.parametrize("share", [1.0, 0.3])
def test_a_part_is_ranged_by_its_own_depth_and_not_by_feet(share):
    metres = np.full((480, 640), 5.0, np.float32)
    metres[:, : 300 + round(28 * share)] = 1.0
    located = Located(part(260), Stage(1).geometry(metres))
    assert located.position[2] == pytest.approx(1.0)
    assert nearest(located) == pytest.approx(0.97, abs=0.04)


def test_a_part_without_depth_has_no_position_and_is_no_obstacle():
    for metres in (None, np.zeros((480, 640), np.float32)):
        located = Located(part(260), Stage(1).geometry(metres))
        assert located.position is None
        assert located.points.shape == (0, 3)


def test_a_mark_on_the_floor_is_ranged_and_is_no_obstacle():
    stage = Stage(5.0, left=3.0)
    located = Located(part(406), stage.geometry(stage.metres()))
    assert located.position[2] == pytest.approx(1.0, abs=0.04)
    assert located.points.shape == (0, 3)


def flat(metres):
    return np.full((CAMERA.height, CAMERA.width), metres, np.float32)


def ranged(found, metres):
    geometry = FrameGeometry(CAMERA, Mount.from_angles(0.3), DepthImage(metres, CAMERA))
    return Located(found, geometry).estimate.median


def box_ending_at(feet, top=40):
    """Its lower side meets the floor this many metres away."""
    bottom = min(round(CAMERA.cy + CAMERA.fy * 0.3 / feet), CAMERA.height)
    found = detection(round(CAMERA.cx) - 30, top, 60, bottom - top, shape=flat(0).shape)
    return replace(found, patch=np.tile(np.arange(60) < 30, (bottom - top, 1)))


def test_what_hangs_on_a_wall_is_not_behind_it():
    assert ranged(box_ending_at(4.0, round(CAMERA.cy) - 60), flat(1.2)) < 1.3


def test_a_solid_thing_with_its_feet_below_the_image_is_where_depth_shows_it():
    assert ranged(box_ending_at(0.1), flat(0.55)) == pytest.approx(0.55, abs=0.02)


def test_a_far_wall_seen_through_a_little_of_the_mask_is_not_the_object():
    found, metres = box_ending_at(1.5), flat(1.5)
    x, y, _, _ = found.box
    metres[y : y + 20, x : x + 20] = 4.0
    assert ranged(found, metres) == pytest.approx(1.5, abs=0.1)
