# As for the ladder, with fewer builds to learn, and more in a room that looks like one.
scenes: 10000
keep: 0.91
empty_scenes: 3500
screen_samples: 1200000
outliner_samples: 130000
outliner_side: 88
