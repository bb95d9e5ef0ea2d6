"""How unevenly tokens choose the GPUs of an expert group."""

import math
import random


def expert_loads(count: int, spread: float, seed: int) -> list[float]:
    """Each member's tokens over the mean. Unless clipped, they have just the spread asked for."""
    if count == 1 or not spread:
        return []
    draw = random.Random(seed).random  # Python keeps this one sequence for ever
    draws = [math.fsum(draw() for _ in range(12)) for _ in range(count)]
    mean = math.fsum(draws) / count
    offsets = [drawn - mean for drawn in draws]
    deviation = math.sqrt(math.fsum(offset * offset for offset in offsets) / count)
    loads = [max(1 + spread * offset / deviation, 0) for offset in offsets]
    total = math.fsum(loads)
    return [round(load * count / total, 3) for load in loads]
