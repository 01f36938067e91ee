"""`wiry evaluate`."""


def evaluate() -> None:
    raise NotImplementedError
