import json
import runpy

import pytest

from test.checkout import ROOT
from test.evaluation import samples


@pytest.fixture(scope="session")
def scorer():
    """The independent scorer, as a function of the two files' paths."""
    path = ROOT.parent / "shared" / "tools" / "score.py"
    if not path.is_file():
        pytest.skip(f"the independent scorer is not at {path}")
    return runpy.run_path(str(path))["score"]


@pytest.fixture
def ladders(tmp_path):
    """A COCO set with one image each that is found, missed, falsely boxed, in a crowd and empty."""
    samples.write_ladders(tmp_path / "set")
    return tmp_path / "set"


@pytest.fixture
def relabel(ladders):
    """Changes the set's labels by a function of their document."""

    def change(edit):
        document = json.loads((ladders / "annotations.json").read_text())
        edit(document)
        (ladders / "annotations.json").write_text(json.dumps(document))

    return change
