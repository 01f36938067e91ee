"""The error that users can mend."""


class InputError(ValueError):
    """A file, image or setting cannot be used. The message is one line: what, and why."""
