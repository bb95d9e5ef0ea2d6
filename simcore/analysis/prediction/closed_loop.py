"""What prefills and decoding do to each other on a server whose clients are always busy."""

import math
from collections.abc import Mapping


def closed_loop_us(
    prefill_us: float, step_us: float, clients: float, later: int, pace: Mapping[str, float]
) -> tuple[float, float]:
    """The time to the first token, and for each of the `later` ones.

    A request waits once for each other client's prefill: first, or later.
    """
    others = max(clients - 1, 0)
    ahead = min(pace["queueing"] * math.sqrt(others) + pace["lockstep"] * others, others)
    ahead = ahead if later else others
    first_us = prefill_us + (pace["front_end_us"] + ahead * prefill_us + step_us * min(others, 1))
    return first_us, step_us + pace["interruption"] * (others - ahead) / max(later, 1) * prefill_us
