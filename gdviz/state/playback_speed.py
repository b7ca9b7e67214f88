"""The automatic playback speed, which plays a run of any length in a few seconds."""

import math

_TARGET_DURATION_S = 7.5
_INITIAL_SPEED = 4.0  # epochs per second


def compute_automatic_speed(position: float, epoch_count: float) -> float:
    """Return the speed, in epochs per second, at epoch `position` of `epoch_count`.

    It starts low, where the parameters change most, and grows exponentially in time so that
    playback takes `_TARGET_DURATION_S`.
    """
    if epoch_count <= _INITIAL_SPEED * _TARGET_DURATION_S:
        return max(epoch_count / _TARGET_DURATION_S, 1.5)
    growth_rate = 1.0
    for _ in range(20):  # solves epoch_count = speed × (exp(rate × duration) − 1) / rate
        growth_rate = math.log1p(growth_rate * epoch_count / _INITIAL_SPEED) / _TARGET_DURATION_S
    return _INITIAL_SPEED + growth_rate * position
