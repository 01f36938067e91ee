import pytest

from test.ros.robot import box_of
from test.stored.samples import expected_of, image_of, model_of


@pytest.mark.parametrize("preset", ["edge_probes", "edge_operators", "aggregation_sensitive"])
def test_a_running_node_takes_the_model(robot, preset):
    assert robot.set("model", str(model_of(preset))).successful
    robot.listen("mask")
    found = robot.show(image_of(preset)).detections
    assert len(found) == len(expected_of(preset))
    assert box_of(found[0]) == pytest.approx(expected_of(preset)[0]["box"], abs=2)
    assert 255 in robot.show(image_of(preset), output="mask").data
