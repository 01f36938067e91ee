"""The docs, the launch files and the configurations, held against a running node."""

import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from ament_index_python import get_package_share_directory
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.serialization import deserialize_message, serialize_message
from vision_msgs.msg import Detection2DArray

from test.checkout import ROOT
from tools.rig import header_at, wait_for
from wiry_detector import Detection
from wiry_detector.perception.frame import TrackedDetection
from wiry_detector.perception.output_messages import detections_message
from wiry_detector.perception.settings import PARAMETERS
from wiry_detector.ros.conversions import new
from wiry_detector.ros.pipeline import Publishers
from wiry_detector.util.resources import resource

DEFAULTS = {name: spec.default for name, spec in PARAMETERS.items()} | {"heights": [0, 0]}


def table(heading):
    """The rows of the first table under a heading of the node's page, by their first cell."""
    section = (ROOT / "docs" / "node.md").read_text().split(f"\n## {heading}\n")[1]
    lines = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()[2:]
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines]
    return {row[0]: row[1:] for row in rows}


def topics(robot, query):
    """The node's topics as the docs write them, with their types."""
    namespace, found = robot.node.namespace, {}
    for topic, (kind,) in query("wiry_detector", namespace):
        name = topic.removeprefix(namespace + "/").replace("wiry_detector/", "~/")
        found["/" + name if name in ("tf", "tf_static", "diagnostics") else name] = kind.split("/")[
            -1
        ]
    for standard in ("/rosout", "/parameter_events", "clock", "~/transition_event"):
        found.pop(standard, None)
    return found


@pytest.fixture(scope="module")
def graph(robot):
    queries = (
        robot.get_subscriber_names_and_types_by_node,
        robot.get_publisher_names_and_types_by_node,
    )
    robot.figures()
    wait_for(lambda: "wiry_detector" in robot.get_node_names(), "the node in the graph")
    wait_for(lambda: "image" in topics(robot, queries[0]), "its last subscription")
    return [topics(robot, query) for query in queries]


def test_the_docs_list_every_topic(graph):
    for heading, found in zip(("Inputs", "Outputs"), graph, strict=True):
        assert {name: row[0].split()[0] for name, row in table(heading).items()} == found


def test_the_docs_and_the_example_list_every_parameter_with_its_default(robot):
    names = set(robot.call(ListParameters, "list_parameters").result.names)
    assert names - {"use_sim_time", "start_type_description_service"} == set(DEFAULTS)
    assert {name: yaml.safe_load(row[0]) for name, row in table("Parameters").items()} == DEFAULTS
    example = resource("config", "detector.yaml").read_text()
    example = re.sub(r"# (\w+: )", r"\1", example)  # those that are launch arguments too
    assert yaml.safe_load(example)["/**"]["ros__parameters"] == DEFAULTS


def test_parameters_describe_themselves(robot):
    for one in robot.call(
        DescribeParameters, "describe_parameters", names=DEFAULTS.keys()
    ).descriptors:
        assert one.description
        if type(DEFAULTS[one.name]) in (int, float):
            assert one.floating_point_range or one.integer_range or one.additional_constraints


@pytest.mark.parametrize("name", ["detector", "realsense", "demo", "replay"])
def test_a_launch_file_names_only_what_exists(graph, name):
    text = resource("launch", f"{name}.launch.xml").read_text()
    launch = ElementTree.fromstring(text)
    for path in re.findall(r"\$\(find-pkg-share wiry_detector\)/([\w./]+)", text):
        assert resource(path).is_file()
    assert set(re.findall(r"\$\(var (\w+)\)", text)) == {
        one.get("name") for one in (*launch.findall("arg"), *launch.iter("let"))
    }
    executables = [node.get("exec") for node in launch.iterfind(".//node[@pkg='wiry_detector']")]
    for executable in executables + re.findall(r"exec-in-pkg (\w+) wiry_detector", text):
        assert f'"{executable} = ' in (ROOT / "setup.py").read_text()
    remapped = {one.get("from").replace("wiry_detector", "~") for one in launch.iter("remap")}
    assert remapped <= {*graph[0], *graph[1]}
    assert {one.get("name") for one in launch.iter("set_parameter")} <= {*DEFAULTS, "use_sim_time"}
    included = ElementTree.parse(resource("launch", "detector.launch.xml")).findall("arg")
    passed = {one.get("name") for one in launch.iterfind("include/arg")}
    assert passed <= {one.get("name") for one in included}


def test_rviz_shows_topics_of_the_right_type(graph):
    config = yaml.safe_load(resource("config", "detector.rviz").read_text())
    shown = {
        display["Topic"]["Value"].replace("wiry_detector", "~"): display["Class"].split("/")[1]
        for display in config["Visualization Manager"]["Displays"]
        if "Topic" in display
    }
    assert len(shown) == 5 and shown.items() <= graph[1].items()


def test_an_output_is_built_only_while_someone_listens(robot):
    outputs, built = Publishers(robot), []

    def build():
        built.append(Detection2DArray())
        return built[-1]

    outputs.publish("detections", build)
    assert not built
    robot.create_subscription(Detection2DArray, "~/detections", lambda _: None, 1)
    wait_for(lambda: outputs.wanted("detections"), "the listener")
    outputs.publish("detections", build)
    assert len(built) == 1
    outputs.close()


def test_integers_and_numpy_scalars_survive_serialisation():
    box = (1, np.int64(2), 3, np.float32(4))
    found = Detection("ladder", np.float32(0.75), box, np.ones((1, 1), bool), (1, 2), (9, 9))
    message = detections_message(new, [TrackedDetection(found, 7, True, None)], None, header_at(1))
    (detection,) = deserialize_message(serialize_message(message), Detection2DArray).detections
    assert (detection.bbox.center.position.x, detection.bbox.size_y) == (2.5, 4.0)
    assert (detection.id, detection.results[0].hypothesis.score) == ("7", 0.75)


@pytest.mark.parametrize(
    ("kind", "upstream"),
    [
        ("Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("Detection3DArray", "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
        ("LabelInfo", "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783"),
    ],
)
def test_vision_messages_match_upstream_on_the_wire(kind, upstream):
    path = Path(get_package_share_directory("vision_msgs"), "msg", f"{kind}.json")
    if not path.exists():
        pytest.skip("this ROS is older than type hashes")
    assert json.loads(path.read_text())["type_hashes"][0]["hash_string"] == f"RIHS01_{upstream}"


def test_the_demo_finds_the_ladder_and_leaves_a_video(tmp_path):
    command = [sys.executable, "-m", "tools.demo", tmp_path]
    printed = subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout
    assert re.search(r"ladder #\d+, .* m ahead", printed)
    assert re.search(r"obstacles, in odom:\n(  .*\n)*  ladder #\d+ at ", printed)
    assert (tmp_path / "demo.mp4").stat().st_size > 100_000
