"""Seeded random jobs, on which the shortcuts are held against the plain event loop."""

import random

import numpy as np

import simcore
from simcore.run.simulation import Simulation
from support import collective, compute, pod, send, workload

DISPATCHERS = ["dispatch", "combine"]
ALGORITHMS = {
    "all_reduce": ["ring", "ring", "direct", "halving_doubling", "tree", "switch", "auto"],
    "all_gather": ["ring", "ring", "direct", "halving_doubling", "switch"],
    "reduce_scatter": ["ring", "direct", "halving_doubling"],
    "all_to_all": [*["direct"] * 3, "ring", "halving_doubling", *DISPATCHERS],
    "barrier": ["direct", "ring", "tree"],
    "broadcast": ["ring", "tree", "direct"],
    "gather": ["direct", "tree"],
}
SIZES = [0, 4, 999, 40_000, 262_144, 700_001, 4_194_304]


def random_pod(draw, faults=True):
    """Ideal or calibrated, limited by its links or its memory, and alone or one of several."""
    if draw.random() < 0.6:
        on = pod(
            draw.choice([4, 6, 8]),
            lanes=draw.choice([1, 4]),
            switches=draw.choice([2, 4]),
            hbm=draw.choice([90, 250, 512]),
            header=draw.choice([0, 16]),
            latency=draw.choice([0.01, 1.0]),
            reduction=True,
        )
    else:
        on = simcore.load_pod("h100-sxm")
    changes = {}
    if draw.random() < 0.4:
        changes["scale_out"] = {"pods": draw.choice([2, 3, 4]), "nics": draw.choice([1, 2, None])}
    if faults and draw.random() < 0.15:
        span = {"from_us": draw.choice([0, 7.5]), "until_us": draw.choice([None, 40])}
        fault = draw.choice([{"gpu": 3, "lanes": 1}, {"rail_down": 1}, {"gpu": 1, "speed": 0.5}])
        changes["faults"] = [fault | span]
    return simcore.model.pod.with_fields(on, changes, "the test")


def tiles(draw, ranks):
    size = draw.choice([size for size in range(2, ranks + 1) if ranks % size == 0])
    strides = [stride for stride in range(1, ranks + 1) if ranks % (size * stride) == 0]
    return {"size": size, "stride": draw.choice(strides)}


def random_collective(draw, groups):
    kind = draw.choice([*ALGORITHMS, "all_reduce", "all_reduce", "all_to_all", "all_to_all"])
    op = collective(kind, draw.choice(SIZES), draw.choice(ALGORITHMS[kind]), groups=groups)
    if op["algorithm"] in DISPATCHERS:
        op["experts_per_token"] = draw.choice([1, 2, 8])
        if draw.random() < 0.3:
            members = groups["size"] if isinstance(groups, dict) else len(groups[0])
            op[draw.choice(["to_weights", "from_weights"])] = draw.choices([0, 1, 2.5], k=members)
    return op


def _uneven_all_to_all(draw, groups):
    members = range(groups["size"])
    matrix = [[draw.choice(SIZES[:-1]) for _ in members] for _ in members]
    return {"type": "all_to_all", "matrix": matrix, "groups": groups}


def random_op(draw, ranks, jitter):
    some = draw.sample(range(ranks), draw.randint(2, ranks))
    lot = draw.random()
    if lot < 0.2:
        return compute(draw.choice([0, 0.12, 1, 5, 30]), jitter=jitter)
    if lot < 0.3:
        return compute(draw.choice([0.12, 0.24, 1.36, 9]), ranks=some)
    if lot < 0.4:
        return send(*some[:2], draw.choice(SIZES))
    if lot < 0.5:
        return _uneven_all_to_all(draw, tiles(draw, ranks))
    return random_collective(draw, [some] if lot < 0.6 else tiles(draw, ranks))


def random_job(seed):
    """The arguments of a `Simulation`."""
    draw = random.Random(seed)
    on = random_pod(draw)
    jitter, overlap = draw.choice([0, 0, 0.02, 0.5]), draw.choice([0, 0.2, 0.5])
    ops = [
        random_op(draw, on.gpu_total, jitter) | {"background": draw.random() < overlap}
        for _ in range(draw.randint(1, 8))
    ]
    block = {"repeat": draw.choice([1, 1, 3]), "ops": ops}
    work = workload(compute(0.5), block, repeat=draw.choice([1, 3, 12]))
    return _in_some_way(draw, on, work)


def symmetric_job(seed):
    """Stages of alike ranks, as in a pipeline. Most of these can be folded."""
    draw = random.Random(seed)
    on = random_pod(draw, faults=False)
    ranks = on.gpu_total if draw.random() < 0.8 else on.gpu_total // 2
    width = draw.choice([width for width in range(2, ranks + 1) if ranks % width == 0][-3:])
    stages = [f"{low}-{low + width - 1}" for low in range(0, ranks, width)]
    tilings = [tiles(draw, width), tiles(draw, width), tiles(draw, ranks)]
    overlap = draw.choice([0, 0.2, 0.5])
    ops = [compute(0.5)]
    for _ in range(draw.randint(1, 7)):
        lot, stage, size = draw.random(), draw.randrange(len(stages)), draw.choice(SIZES)
        background = {"background": draw.random() < overlap}
        if lot < 0.2:
            ops.append(compute(draw.choice([0.12, 1, 5, 30]), ranks=stages[stage]) | background)
        elif lot < 0.4 and stage:
            ends = ("send", stage - 1, width), ("receive", stage, -width)
            ops += [
                {
                    "ranks": stages[at],
                    "ops": [{"type": kind, "shift": by, "bytes": size} | background],
                }
                for kind, at, by in ends
            ]
        elif lot < 0.6:
            ops.append({"ranks": stages[stage], "ops": [random_collective(draw, tilings[0])]})
        else:
            ops.append(random_collective(draw, draw.choice(tilings)) | background)
    work = workload(*ops, ranks=ranks, repeat=draw.choice([1, 3, 12]))
    return _in_some_way(draw, on, work)


def periodic_job(seed):
    """Many iterations without jitter, some of which end in a barrier and some of which overlap."""
    draw = random.Random(seed)
    on = random_pod(draw, faults=draw.random() < 0.3)
    ops = [
        random_op(draw, on.gpu_total, 0) | {"background": draw.random() < 0.3}
        for _ in range(draw.randint(1, 4))
    ]
    ops += [collective("barrier", 0, "direct")] * (draw.random() < 0.5)
    work = workload(compute(draw.choice([0.01, 0.5, 20])), *ops, repeat=draw.choice([8, 20, 300]))
    return _in_some_way(draw, on, work, longest_ps=2_000_000_000, until=0.4)


def _in_some_way(draw, on, work, longest_ps=400_000_000, until=0.15):
    until_ps = draw.randrange(1, longest_ps) if draw.random() < until else None
    return on, work, "linear", draw.choice(["push", "push", "pull"]), until_ps


def everything_in(result):
    """All that a result holds but real time, in a form that compares."""
    timeline = result.timeline._asdict() | {"spans_ps": result.digest}
    by_match = {
        key: result.fold.spread(getattr(result, key)) for key in ("algorithms", "protocols")
    }
    arrays = (
        result.recording._asdict() | timeline | by_match | {"completions": result.completions_ps}
    )
    return result.to_dict() | {"wall_s": 0} | {k: np.asarray(v).tolist() for k, v in arrays.items()}


def differences(job, seed=0):
    """The names of what differs between a run with shortcuts and one without."""
    quick, plain = (
        everything_in(Simulation(*job, shortcuts=shortcuts).run("rate", seed))
        for shortcuts in (True, False)
    )
    return [name for name in plain if quick[name] != plain[name]]
