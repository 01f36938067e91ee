"""Teaching new objects to the shipped filters, without PyTorch."""
