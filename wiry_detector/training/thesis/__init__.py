"""Learning a cascade as the thesis does: one tree a phase, pruned on an ROC curve."""
