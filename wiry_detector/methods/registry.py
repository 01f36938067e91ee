"""The detection methods. A new one needs its own folders, and one entry here."""

from collections.abc import Callable
from typing import NamedTuple

from wiry_detector.errors import InputError
from wiry_detector.methods.base.engine import Arrays, Engine, Header, Model
from wiry_detector.methods.cascade import storage as cascade
from wiry_detector.methods.cascade.engine import CascadeEngine
from wiry_detector.methods.constellation import storage as constellation
from wiry_detector.methods.constellation.engine import ConstellationEngine
from wiry_detector.methods.learned import storage as learned
from wiry_detector.methods.learned.engine import LearnedEngine
from wiry_detector.methods.parts import storage as parts
from wiry_detector.methods.parts.engine import PartsEngine
from wiry_detector.methods.thesis import storage as thesis
from wiry_detector.methods.thesis.engine import ThesisEngine


class Method(NamedTuple):
    """Trainers and inspectors are named for `pkgutil.resolve_name`, so a robot imports neither."""

    header: Header  # the fields by which its model files are known
    pack: Callable[..., tuple[Header, Arrays]]  # takes one of its own models
    unpack: Callable[[Header, Arrays], Model]
    engine: Callable[..., Engine]  # takes a list of its own models, Workers and a Stopwatch
    presets: dict[str, str]  # the trainer for each of its files in config/presets
    inspector: str
    finds_keypoints: bool = False  # so it is evaluated on points, not on boxes
    suppress_by_mask: bool = True  # whether two masks of the same bars are one object
    format: int = 1  # the oldest that holds its models, so that older releases open them too


# Each key is the `method` of a model class.
METHODS = {
    "learned": Method(
        header={"method": "learned"},
        pack=learned.pack,
        unpack=learned.unpack,
        engine=LearnedEngine,
        presets={"default": "wiry_detector.training.learned.trainer:LearnedTrainer"},
        inspector="wiry_detector.inspection.learned.inspector:LearnedInspector",
        suppress_by_mask=False,  # real chairs overlap, and so do their masks
        format=2,
    ),
    "cascade": Method(
        header={"method": "cascade"},
        pack=cascade.pack,
        unpack=cascade.unpack,
        engine=CascadeEngine,
        presets={"trees": "wiry_detector.training.cascade.trainer:CascadeTrainer"},
        inspector="wiry_detector.inspection.cascade.inspector:CascadeInspector",
    ),
    "thesis": Method(
        header={"method": "cascade", "trees": thesis.TREES},
        pack=thesis.pack,
        unpack=thesis.unpack,
        engine=ThesisEngine,
        presets={
            "edge_probes": "wiry_detector.training.thesis.trainer:EdgeProbeTrainer",
            "edge_operators": "wiry_detector.training.thesis.trainer:EdgeOperatorTrainer",
            "aggregation_sensitive": "wiry_detector.training.thesis.trainer:EdgeOperatorTrainer",
        },
        inspector="wiry_detector.inspection.thesis.inspector:ThesisInspector",
    ),
    "constellation": Method(
        header={"method": "constellation"},
        pack=constellation.pack,
        unpack=constellation.unpack,
        engine=ConstellationEngine,
        presets={
            "constellation": "wiry_detector.training.constellation.trainer:ConstellationTrainer"
        },
        inspector="wiry_detector.inspection.constellation.inspector:ConstellationInspector",
    ),
    "parts": Method(
        header={"method": "parts"},
        pack=parts.pack,
        unpack=parts.unpack,
        engine=PartsEngine,
        presets={"parts": "wiry_detector.training.parts.trainer:PartsTrainer"},
        inspector="wiry_detector.inspection.parts.inspector:PartsInspector",
        finds_keypoints=True,
    ),
}


def method_of(model: Model) -> Method:
    return METHODS[model.method]


def method_of_header(header: Header) -> Method:
    """Of the methods whose fields a stored header has, the one that names the most."""
    matching = [
        method
        for method in METHODS.values()
        if all(header[key] == value for key, value in method.header.items())
    ]
    if not matching:
        raise InputError(f"needs method {header['method']!r}, which this wiry_detector lacks")
    return max(matching, key=lambda method: len(method.header))
