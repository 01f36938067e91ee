"""`wiry frames`."""


def frames() -> None:
    raise NotImplementedError
