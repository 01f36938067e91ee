"""Which tf topics are a camera's own, where robots keep theirs in namespaces."""

import posixpath
from collections.abc import Callable, Sequence

GLOBAL_TOPICS = {"tf": "/tf", "tf_static": "/tf_static"}


def common_name(image_topics: Sequence[str]) -> str:
    """A name in the innermost namespace that holds all of a robot's cameras."""
    namespaces = [topic.rpartition("/")[0] + "/" for topic in image_topics]
    return posixpath.join(posixpath.commonpath(namespaces), "image")


def transform_topics(names: list[str], exists: Callable[[str], bool]) -> dict[str, str]:
    """The topics for tf and tf_static: those in the innermost namespace of `names` that has any.

    A sensor's driver often leaves its frames on the global /tf_static, so that is then read too,
    as shared_tf_static. The global /tf is not, as it may be another robot's.
    """
    for name in names:
        namespace = name
        while namespace := namespace.rpartition("/")[0]:
            own = {kind: namespace + topic for kind, topic in GLOBAL_TOPICS.items()}
            if any(map(exists, own.values())):
                return own | {"shared_tf_static": GLOBAL_TOPICS["tf_static"]}
    return GLOBAL_TOPICS
