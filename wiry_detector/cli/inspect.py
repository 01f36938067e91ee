"""`wiry inspect`."""


def inspect() -> None:
    raise NotImplementedError
