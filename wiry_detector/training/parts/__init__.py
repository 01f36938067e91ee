"""Learning discriminant filters from clicked points."""
