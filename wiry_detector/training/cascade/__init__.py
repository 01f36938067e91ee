"""Training the default cascade."""
