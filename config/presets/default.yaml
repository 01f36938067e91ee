# How `wiry train` learns. A file given to --preset needs only the keys that it changes.

preset: default            # the shipped preset that gives the keys which a file leaves out
held_out: 0.15             # share of the images that set the scores, and train nothing
open_outlines: true        # find the bars inside filled outlines; false learns them as drawn
scenes: 2600               # varied scenes made from the other images
head_samples: 8000         # scenes shown to the heads of new classes
look_samples: 42000        # boxes shown to their close look
improvement_samples: 4000  # with --from: scenes shown to the heads of classes that the model has
