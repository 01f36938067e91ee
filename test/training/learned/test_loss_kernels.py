import numpy as np
from scipy.special import expit, softmax

from wiry_detector.methods.learned.model import BINS
from wiry_detector.training.learned import detection_loss
from wiry_detector.training.learned.detection_loss import KEPT, LABELLED, PARTLY_LABELLED

CENTRES = np.array([(8 + 16 * x, 8 + 16 * y, 16) for y in range(8) for x in range(8)], float)


def descend(truth, coverage):
    """Free outputs after following the gradients from chances of a half, and their boxes."""
    outputs, truth = np.zeros((64, 4 + 4 * BINS), np.float32), np.reshape(truth, (-1, 6))
    for _ in range(600):
        gradients = np.zeros_like(outputs)
        detection_loss.detection_gradients(outputs, CENTRES, truth, np.array(coverage), gradients)
        outputs -= gradients
    distances = softmax(outputs[:, 4:].reshape(64, 4, BINS), axis=2) @ np.arange(BINS)
    return expit(outputs[:, :2]), np.tile(CENTRES[:, :2], 2) + 16 * distances * [-1, -1, 1, 1]


def test_the_loss_leads_a_few_cells_to_each_object_s_class_and_box():
    truth = np.array([[5.0, 10, 60, 100, 1, 0], [70, 30, 120, 70, 1, 1]])
    chances, boxes = descend(truth, [LABELLED] * 2)
    for label, true in enumerate(truth):
        sure = chances[:, label] > 0.5
        assert 2 <= sure.sum() <= detection_loss.TOP_CELLS
        assert abs(boxes[sure] - true[:4]).max() < 2 and np.median(chances[:, label]) < 0.1


def test_what_the_labels_do_not_judge_is_left_alone():
    chances, _ = descend([0.0, 0, 64, 128, 0, 0], [LABELLED] * 2)
    assert ((chances[:, 0] == 0.5) == (CENTRES[:, 0] < 64)).all() and chances[:, 1].max() < 0.1
    assert (descend([0.0, 0, 128, 128, 0, -1], [LABELLED] * 2)[0] == 0.5).all()
    assert (descend([], [KEPT, PARTLY_LABELLED])[0] == 0.5).all()
