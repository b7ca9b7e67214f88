"""Data generators that several core test modules share."""

import numpy as np
from hypothesis import strategies as st

from gdviz.core.optim.schedules import SCHEDULES


def make_skewed_data(seed=0):
    """Return 97 points with right-skewed x, like the population and profit data of Ng's course."""
    rng = np.random.default_rng(seed)
    x = 5 + rng.exponential(3.2, 97)
    return x, 1.2 * x - 3.9 + rng.normal(0, 3, 97)


@st.composite
def draw_problem(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    x = rng.lognormal(size=rng.choice([6, 15, 40])) * 10.0 ** rng.integers(-2, 4)
    y = rng.choice([0.3, 2]) * x / x.std() + rng.normal(size=len(x))
    y = (y + rng.choice([0, 5, 200])) * 10.0 ** rng.integers(-3, 4)
    options = {
        "degree": int(rng.choice([1, 1, 2, 5])),
        "batch_size": [None, None, 4][rng.integers(3)],
        "schedule": str(rng.choice([*SCHEDULES, "constant", "constant"])),
    }
    return x + rng.choice([0, 0, 2000]), y, options


def make_curved_data(seed):
    rng = np.random.default_rng(seed)
    x = np.round(rng.normal(0, 3, 1500))
    return x, 0.35 * x + 0.04 * x**2 + rng.normal(0, 0.5, len(x))
