"""Learning a constellation from images with the object and images without."""
