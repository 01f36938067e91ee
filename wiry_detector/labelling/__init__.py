"""Masks from boxes, with the Segment Anything model."""
