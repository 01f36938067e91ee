import os

import lightgbm
import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.tree import DecisionTreeRegressor

from test import drawn, plain
from test.training.trained import assert_finds_and_outlines
from wiry_detector.datasets.labels.reading import read_labels
from wiry_detector.methods.cascade.grid import Grid
from wiry_detector.methods.cascade.mask_head import unpack_bars
from wiry_detector.methods.cascade.phases import SCORE_UNIT
from wiry_detector.methods.model_file import load_model
from wiry_detector.training.augmentation.examples import load_example
from wiry_detector.training.cascade import box_samples, cells, networks, phases, voters
from wiry_detector.training.cascade.calibration import CLUTTER_WEIGHT, fit_weights
from wiry_detector.training.cascade.generator import OctaveGenerator

QUICK = """
preset: trees
scenes: 300
apertures: [16, 72]
trees: [10, 16]
cells: 8000
probes: 160
voter_trees: 2
voter_depth: 7
empty_scenes: 60
screen_samples: 14000
outliner_samples: 3000
"""


@pytest.fixture(scope="module")
def trestles(tmp_path_factory, wiry):
    drawn.write_set(folder := tmp_path_factory.mktemp("trees"), 14)
    (folder / "quick.yaml").write_text(QUICK)
    done = wiry("train", folder, "-o", folder / "model.npz", "--preset", folder / "quick.yaml")
    assert done.returncode == 0, done.stderr
    return folder


def test_a_trained_model_finds_and_outlines_its_object_in_new_images(trestles):
    assert_finds_and_outlines(trestles)


def test_each_phase_keeps_its_share_of_held_out_object_cells_and_drops_clutter(trestles):
    provenance = load_model(trestles / "model.npz").provenance
    first, second = provenance["summary"]["cells_left"]
    keep = provenance["settings"]["keep"]
    assert [first["objects"], second["objects"]] == pytest.approx([keep, keep**2], abs=0.01)
    assert second["clutter"] < first["clutter"] < 0.8


def test_the_number_of_cores_does_not_change_the_model(trestles, tmp_path, wiry):
    options = "--preset", trestles / "quick.yaml", "-o", tmp_path / "m.npz"
    one_core = ("taskset", "-c", str(min(os.sched_getaffinity(0))))
    assert wiry("train", trestles, *options, prefix=one_core).returncode == 0
    assert (tmp_path / "m.npz").read_bytes() == (trestles / "model.npz").read_bytes()


def test_a_scene_s_labels_lie_on_its_objects(trestles, monkeypatch):
    for effect in ("degrade", "recolour", "add_clutter"):
        monkeypatch.setattr(
            f"wiry_detector.training.augmentation.generator.{effect}", lambda image, *_: image
        )
    generator, on_bars = (
        OctaveGenerator([load_example(image) for image in read_labels(trestles)]),
        [],
    )
    for scene in (generator.make(np.random.default_rng(n)) for n in range(60)):
        dark = scene.image.max(axis=2) < 60
        labelled = np.zeros(scene.shape, bool)
        for instance in scene.instances:
            labelled[instance.window] |= instance.coverage > 0
            on_bars += dark[instance.window][instance.coverage > 250].tolist()
        assert (dark & ~labelled).mean() < 0.003
    assert len(on_bars) > 10_000 and np.mean(on_bars) > 0.97


@pytest.fixture
def table():
    """Rows of probe values, as a row of cells whose probes each read one plane."""
    values = np.random.default_rng(0).integers(0, 256, (3000, 6)).astype(np.uint8)
    return values, np.array([(plane, 0, 0) for plane in range(6)], np.int8), values.T[:, None]


def test_exported_boosted_trees_score_as_lightgbm_does(table):
    values, probes, planes = table
    truth = (values[:, 0] > 100) & (values[:, 3] < values[:, 4])
    booster = lightgbm.train(
        phases.BOOSTING, lightgbm.Dataset(values, truth, init_score=np.zeros(3000)), 8
    )
    trees = phases.export_booster(booster, probes)
    scores = [sum(map(int, plain.leaves_reached(trees, planes, 0, n))) for n in range(300)]
    np.testing.assert_allclose(
        scores, SCORE_UNIT * booster.predict(values[:300], raw_score=True), atol=4
    )


def test_exported_voters_vote_as_scikit_learn_does(table):
    values, probes, planes = table
    learner = DecisionTreeRegressor(max_depth=6, min_samples_leaf=90).fit(values, values[:, :4] / 9)
    trees = cells.empty_trees(1, 6, (5,), np.float32)
    voters.export_voter(learner, probes, trees, 0)
    votes = [next(plain.leaves_reached(trees, planes, 0, n))[:4] for n in range(300)]
    np.testing.assert_allclose(votes, learner.predict(values[:300]) * voters.TOLERANCE, rtol=1e-3)


def test_read_probes_matches_its_twin():
    grid, random = Grid((40, 60)), np.random.default_rng(1)
    planes = grid.view(grid.planes)
    planes[:] = random.integers(1, 256, planes.shape)
    probes, chosen = cells.draw_probes(range(34), 96, 80, random), random.random((10, 15)) < 0.2
    values = cells.read_probes(
        grid.planes, cells.surviving_cells(grid, chosen), grid.offsets(probes)
    )
    expected = [[plain.probe(planes, *cell, *p) for p in probes] for cell in np.argwhere(chosen)]
    np.testing.assert_array_equal(values, expected)


def test_box_outputs_are_drawn_towards_the_best_matching_box():
    truth = np.array([[50, 50, 60, 60, 0], [2, 0, 10, 22, 1.0]])

    def errors(*box):
        gradients = np.zeros(16, np.float32)
        box_samples.box_loss_gradients(
            np.zeros(16, np.float32), np.array(box, float), truth, 1.0, gradients
        )
        return gradients[:6]

    pull = 0.5 * plain.iou((0, 0, 10, 20), truth[1])
    np.testing.assert_allclose(errors(0, 0, 10, 20), [-0.25, -0.5, -pull, 0, 0, -pull], rtol=1e-5)
    np.testing.assert_allclose(errors(30, 30, 40, 40), [0.25, 0.5, 0, 0, 0, 0])
    assert not errors(50, 50, 60, 61).any()  # a crowd is neither right nor wrong


def test_jitter_moves_and_scales():
    moved = box_samples.jitter(
        np.array([10.0, 10, 30, 50]), np.array([0.1, 0, 0, np.log(0.5) / 1.3]), (99, 99)
    )
    np.testing.assert_allclose(moved, [12, 20, 32, 40])


def test_bars_unpack_and_get_gradients_as_their_twins_say():
    random = np.random.default_rng(2)
    image = np.full((12, 8), -9, np.float32)
    image[3:10, 2:5] = random.uniform(0.1, 3, (7, 3))
    blocks = np.ascontiguousarray(image.reshape(3, 4, 2, 4).swapaxes(1, 2).reshape(3, 2, 16))
    bars, errors = np.empty_like(image), np.empty_like(blocks)
    clarity, extent = unpack_bars(blocks, np.array([10.0, 20, 26, 56]), bars)
    np.testing.assert_array_equal(bars, image)
    np.testing.assert_allclose(extent, [14, 29, 20, 50])
    chances = np.r_[expit(image[image > 0]), 0.5, 0.5]
    assert clarity == pytest.approx(logit(chances @ chances / chances.sum()), abs=0.2)

    coverage = random.random((12, 8, 1)).astype(np.float32)
    networks.mask_loss_gradients(blocks, errors, coverage)
    unpack_bars(errors, extent, bars)
    wanted = np.clip((coverage[..., 0] - 0.15) / 0.5, 0, 1)
    np.testing.assert_allclose(bars, 25 / 96 * (expit(image) - wanted) * (1 + wanted), atol=1e-6)


def test_calibration_recovers_the_true_odds_less_its_allowance_for_clutter():
    random = np.random.default_rng(3)
    evidence = random.normal(0, 2, (40_000, 3))
    right = random.random(len(evidence)) < expit(evidence @ [1.2, 0.2, 0.5] + 1)
    expected = [1.2, 0.2, 0.5, 1 - np.log(CLUTTER_WEIGHT)]
    np.testing.assert_allclose(fit_weights(evidence, right), expected, atol=0.08)
