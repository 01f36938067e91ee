# A class of many builds takes more to learn than one object, and leaves more cells to pay for.
scenes: 14000
keep: 0.95
cells: 160000
screen_samples: 1400000
outliner_samples: 170000
