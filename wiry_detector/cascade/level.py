"""The search of one image of the pyramid."""

import numpy as np

from wiry_detector.cascade.channels import ChannelMaker
from wiry_detector.cascade.grid import N_SHARP, Grid
from wiry_detector.cascade.model import Cascade
from wiry_detector.cascade.phases import Phase, Trees, run_phase, select_edges
from wiry_detector.cascade.votes import Ballot

MAX_PROPOSALS = 8


class Level:
    """The buffers for images of one shape. All models share its image planes."""

    def __init__(self, image_shape: tuple[int, int]) -> None:
        self.grid = Grid(image_shape)
        self.sharp_planes = self.grid.view(self.grid.planes[:N_SHARP])
        self.load = ChannelMaker(self.grid).fill
        self._ballot = Ballot(self.grid)
        self._offsets: dict[Trees, np.ndarray] = {}

    def filter_edges(self, phases: tuple[Phase, ...]) -> None:
        """Leave the cells of the loaded image that pass every phase in the survivor planes."""
        select_edges(self.grid)
        for phase in phases:
            run_phase(self.grid, phase, self._offsets_of(phase.trees))

    def propose(self, cascade: Cascade) -> np.ndarray:
        """The boxes that the survivors vote for: (n, 5) of x0, y0, x1, y1 and votes."""
        voters = cascade.voters
        return self._ballot.propose(
            voters, self._offsets_of(voters), cascade.min_votes, MAX_PROPOSALS
        )

    def _offsets_of(self, trees: Trees) -> np.ndarray:
        if trees not in self._offsets:
            self._offsets[trees] = self.grid.offsets(trees.probes)
        return self._offsets[trees]
