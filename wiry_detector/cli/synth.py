"""`wiry synth`."""


def synth() -> None:
    raise NotImplementedError
