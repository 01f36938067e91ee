"""Training the 8-bit networks in floats, without PyTorch."""
