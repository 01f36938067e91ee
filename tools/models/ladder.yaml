# A class of many builds takes longer to learn than one object. Its cascade must also give up more
# of the object's cells to be as quick.
scenes: 14000
keep: 0.91
cells: 160000
screen_samples: 1400000
outliner_samples: 170000
outliner_side: 88
