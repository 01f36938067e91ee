"""scipy.special's two functions for single numbers. Importing it takes a fifth of a second."""

import math


def expit(log_odds: float) -> float:
    small = math.exp(-abs(log_odds))
    return (1 if log_odds >= 0 else small) / (1 + small)


def logit(chance: float) -> float:
    if chance in (0, 1):
        return math.inf if chance else -math.inf
    return math.log(chance / (1 - chance))
