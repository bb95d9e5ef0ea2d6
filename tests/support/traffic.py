"""Seeded random traffic, on which the two engines are held against each other."""

import random

import numpy as np

import simcore
from support import collective, compute, pod, send, workload

PATTERNS = ("incast", "burst", "pairs", "uneven_all_to_all", "overlapping")


def random_pod(rng, header, slow, gpus=None):
    """Link-bound or HBM-bound. A `slow` one may take 20 ns for a line; the others, at most 2.7."""
    lanes, rate = rng.choice([(2, 400), (4, 200), (4, 400)])
    if slow:
        lanes, rate = rng.choice([1, 2, 4]), rng.choice([100, 200, 400])
    return pod(
        gpus or rng.choice([8, 12, 16]),
        lanes=lanes,
        rate=rate,
        switches=rng.choice([1, 2, 4, 6] if slow else [2, 4, 6]),
        hbm=rng.choice([100, 300, 512] if slow else [200, 300, 512]),
        latency=rng.choice([0.5, 1.0, 2.0]),
        header=header,
    )


def _size(rng, least=12, most=21):
    return int(2 ** rng.uniform(least, most))


def _staggered(rng, ops):
    """Each operation waits for a pause of its own, and for nothing else."""
    for op in ops:
        yield compute(round(rng.uniform(0, 10), 3), after=[], stream="none")
        yield op


def incast(rng, n):
    return _staggered(rng, [send(src, 0, _size(rng)) for src in range(1, n)])


def burst(rng, n):
    """Two GPUs each start a short send to every other, all at once."""
    top = rng.choice([8, 12, 14])
    sources = rng.sample(range(n), 2)
    return [
        send(src, dst, _size(rng, 8, top), after=[])
        for src in sources
        for dst in range(n)
        if dst != src
    ]


def pairs(rng, n):
    return _staggered(rng, [send(*rng.sample(range(n), 2), _size(rng)) for _ in range(3 * n)])


def uneven_all_to_all(rng, n):
    share = _size(rng, 14, 18) * 16 // max(n, 16)
    matrix = [[int(share * rng.uniform(0.5, 1.5)) for _ in range(n)] for _ in range(n)]
    return [{"type": "all_to_all", "matrix": matrix}]


def _collectives(rng, n, kinds, algorithms):
    for _ in range(4):
        group = rng.sample(range(n), rng.randint(3, n))
        size = _size(rng, 18, 22)
        yield collective(rng.choice(kinds), size, rng.choice(algorithms), groups=[group])


def overlapping(rng, n):
    """Collectives of one step each, on groups that overlap."""
    kinds = ["all_gather", "reduce_scatter", "all_to_all", "gather", "scatter"]
    return _staggered(rng, list(_collectives(rng, n, kinds, ["direct"])))


def chained(rng, n):
    """The same with many dependent steps."""
    kinds = ["all_reduce", "all_gather", "reduce_scatter"]
    return _staggered(
        rng, list(_collectives(rng, n, kinds, ["ring", "halving_doubling", "direct"]))
    )


def case(pattern, seed, header=0, slow=False, gpus=None):
    rng = random.Random(f"{pattern} {seed}")
    on = random_pod(rng, header, slow, gpus)
    return on, workload(*globals()[pattern](rng, on.gpu_total), ranks=on.gpu_total)


def completions_ps(result):
    """One time for each communication operation, from its first start to its last end."""
    matching = result.workload.matching
    seats = np.array(
        [result.timings_ps(r)[0, op] for r, op in zip(matching.rank, matching.op, strict=True)]
    )
    start, end = seats.T
    return np.maximum.reduceat(end, matching.first) - np.minimum.reduceat(start, matching.first)


def both_engines_ps(on, work, mode):
    """The completion times by `rate`, and by `line`."""
    runs = (simcore.simulate(on, work, mode=mode, engine=engine) for engine in ("rate", "line"))
    return tuple(map(completions_ps, runs))


def busy_job(seed):
    """A pod of 8 and a short workload in which compute, sends and collectives all overlap."""
    draw = random.Random(seed)
    kinds = "all_reduce", "all_to_all", "gather", "broadcast", "all_gather"
    ops = [compute(1, jitter=0.3)]
    for _ in range(5):
        size, (source, destination) = (
            draw.choice([0, 999, 200_000, 700_001]),
            draw.sample(range(8), 2),
        )
        op = draw.choice(
            [
                collective(draw.choice(kinds), size, draw.choice(["ring", "direct"])),
                send(source, destination, size),
                compute(draw.choice([0, 2]), jitter=draw.choice([0, 0.2])),
            ]
        )
        ops.append(op | {"background": draw.random() < 0.5})
    on = pod(hbm=draw.choice([250, 512]), header=draw.choice([0, 16]))
    return on, workload(*ops, send(0, 1, 50_000), repeat=2)
