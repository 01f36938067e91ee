"""The graphs of `indoor`. The trunk and the heads have PP-PicoDet-S's layers, in its order."""

from wiry_detector.kernels.int8.graph import PLANE, Graph, Operation
from wiry_detector.methods.learned.model import BINS
from wiry_detector.methods.model_file import CLASS_NAMES

CLASSES = CLASS_NAMES
STRIDES = (8, 16, 32, 64)
WIDTH = 96
CLASS_CHANNELS = -(-len(CLASSES) // PLANE) * PLANE
# For each stage of the backbone: its channels, and each block's hidden channels.
STAGES = ((96, (44, 24, 24)), (192, (48, 60, 48, 60, 48, 48, 48)), (384, (96, 96, 96)))


class GraphBuilder:
    def __init__(self, input_channels: int) -> None:
        self._input_channels, self._operations = input_channels, []

    def add(self, kind, sources, *arguments, **options) -> int:
        sources = (sources,) if isinstance(sources, int) else tuple(sources)
        self._operations.append(Operation(kind, sources, *arguments, **options))
        return len(self._operations)

    def conv(self, sources, channels, size=1, stride=1, activation="hardswish") -> int:
        return self.add("conv", sources, channels, size, stride, activation)

    def depthwise(self, sources, size, stride=1, activation="hardswish") -> int:
        return self.add("depthwise", sources, 0, size, stride, activation)

    def separable(self, sources, channels, size, stride=1) -> int:
        return self.conv(self.depthwise(sources, size, stride), channels)

    def graph(self, *outputs: int) -> Graph:
        return Graph(self._input_channels, tuple(self._operations), outputs)


def trunk() -> Graph:
    """Its outputs are each level's features, and then each level's objectness."""
    build = GraphBuilder(PLANE)
    tensor, stages = build.add("max_pool", build.conv(0, 24, 3, 2), 0, 3, 2), []
    for channels, (first, *others) in STAGES:
        tensor = _downsampling_block(build, tensor, channels, first)
        for hidden in others:
            tensor = _shuffle_block(build, tensor, channels // 2, hidden)
        stages.append(tensor)
    fine, middle, coarse = (build.conv(stage, WIDTH) for stage in stages)
    middle = _fuse(build, build.add("upsample", coarse), middle)
    levels = [_fuse(build, build.add("upsample", middle), fine)]
    for lateral in (middle, coarse):
        levels.append(_fuse(build, build.separable(levels[-1], WIDTH, 5, 2), lateral))
    summands = [build.separable(source, WIDTH, 5, 2) for source in (coarse, levels[-1])]
    levels.append(build.conv(summands, WIDTH, activation="none"))
    return build.graph(*levels, *[build.conv(one, PLANE, activation="none") for one in levels])


def head() -> Graph:
    """From a level's features to each cell's class logits, and the logits of its box."""
    build = GraphBuilder(WIDTH)
    tower = build.separable(build.separable(0, WIDTH, 5), WIDTH, 5)
    return build.graph(
        *(build.conv(tower, channels, activation="none") for channels in (CLASS_CHANNELS, 4 * BINS))
    )


def close_look() -> Graph:
    """A U-Net. Its outputs are the mask, with 2 x 2 pixels in each cell's channels, and a map
    whose mean is the verdict."""
    build = GraphBuilder(PLANE)

    def conv(sources, channels, size=3, stride=1):
        return build.conv(sources, channels, size, stride, "relu")

    half = conv(0, 12, stride=2)
    quarter = conv(conv(half, 16, stride=2), 16)
    eighth = conv(conv(quarter, 32, stride=2), 32)
    tensor = conv(eighth, 64, stride=2)
    for _ in range(2):
        tensor = conv(build.depthwise(tensor, 5, activation="relu"), 64, 1)
    verdict = build.conv(tensor, PLANE, activation="none")
    for skip, channels in ((eighth, 24), (quarter, 16), (half, 8)):
        tensor = conv(conv((build.add("upsample", tensor), skip), channels, 1), channels)
    return build.graph(build.conv(tensor, PLANE, activation="none"), verdict)


def _downsampling_block(build: GraphBuilder, source: int, channels: int, hidden: int) -> int:
    shortcut = build.conv(build.depthwise(source, 3, 2, "none"), channels // 2)
    branch = build.depthwise(build.conv(source, hidden), 3, 2, "none")
    branch = build.conv(build.add("gate", branch, hidden // 4), channels // 2)
    return build.separable((shortcut, branch), channels, 3)


def _shuffle_block(build: GraphBuilder, source: int, half: int, hidden: int) -> int:
    kept, changed = (build.add("slice", source, half, start=start) for start in (0, half))
    narrow = build.conv(changed, hidden)
    gated = build.add("gate", (narrow, build.depthwise(narrow, 3, 1, "none")), hidden // 2)
    return build.add("shuffle", (kept, build.conv(gated, half)))


def _fuse(build: GraphBuilder, *sources: int) -> int:
    shortcut, main = (build.conv(sources, WIDTH // 2) for _ in range(2))
    main = build.separable(build.conv(main, WIDTH // 2), WIDTH // 2, 5)
    return build.conv((main, shortcut), WIDTH)
