"""Prints figures beside their targets."""


def report(what: str, figure: float, at_least: float | None = None, at_most: float | None = None):
    line = f"{what:<66}{figure:>8.4g}"
    if at_least is not None:
        line += f"   target >= {at_least:.4g}: {'met' if figure >= at_least else 'SHORT'}"
    if at_most is not None:
        line += f"   target <= {at_most:.4g}: {'met' if figure <= at_most else 'SHORT'}"
    print(line, flush=True)
