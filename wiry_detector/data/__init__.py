"""Files and messages in, arrays out, and back."""
