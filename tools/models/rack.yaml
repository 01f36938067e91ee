# As for the ladder, with fewer builds to learn.
scenes: 9000
keep: 0.91
screen_samples: 900000
outliner_side: 88
