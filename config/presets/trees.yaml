# A tree cascade on hand-made channels: slower to train, and best for one rigid object of fine wires.

preset: trees           # the shipped preset that gives the keys which a file leaves out
held_out: 0.15          # share of the images that set thresholds and scores, and train nothing
open_outlines: true     # find the bars inside filled outlines; false learns them as drawn
scenes: 7000            # varied scenes made from the other images

# The cascade, an entry for each phase.
apertures: [16, 40, 72, 96, 96]   # how far the probes reach, in pixels of a 96-192 px object
trees: [24, 32, 40, 48, 48]
keep: 0.97              # share of the held-out object cells that each phase lets through
cells: 120000           # cells that a phase learns from, half of them on objects
probes: 640             # probes that a phase chooses from

voter_trees: 4
voter_depth: 10
voted_out: 0.055        # share of the held-out objects whose votes may be too few for a proposal

empty_scenes: 2000      # searched for hard negatives, in each of four rounds
screen_samples: 700000  # boxes that train the proposal classifier
outliner_samples: 110000 # boxes that train the mask head
outliner_side: 96       # it sees a box as about this many pixels squared
