"""`wiry label`."""


def label() -> None:
    raise NotImplementedError
