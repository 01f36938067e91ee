"""Carrying the boxes of a few labelled frames through their recording."""
