"""Checks of a robot's cameras, fed by its live topics or by a bag."""
