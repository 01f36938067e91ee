# As for the ladder, but more so. Thick legs need fewer of the outliner's pixels.
scenes: 16000
trees: [24, 32, 40, 40, 40]
keep: 0.88
cells: 160000
voter_trees: 3
voted_out: 0.08
screen_samples: 1900000
outliner_samples: 200000
outliner_side: 80
