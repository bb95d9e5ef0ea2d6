"""Pods with a fabric, and seeded families of traffic over them."""

import random

import numpy as np

import simcore
from simcore.model.pod import with_fields
from simcore.topology.wiring import wiring_of
from support import pod, send, workload

MIB = 2**20
T_US = 64 * MIB / 400e3  # 64 MiB at 400 GB/s


def fabric_pod(gpus=72, fields=None, **fabric):
    """The ideal pod of `support.pod` with a fabric, and `fields` replaced."""
    return with_fields(pod(gpus), {"fabric": fabric, "switch.radix": 576, **(fields or {})})


def sends(*pairs, size=64 * MIB):
    """All at once."""
    return workload(*(send(a, b, size, after=[], name=f"{a}>{b}") for a, b in pairs))


def times_us(on, work, **options):
    """How long each operation took, by name."""
    result = simcore.simulate(on, work, mapping="linear", **options)
    return {op["name"]: op["max_us"] for op in result.ops}


def _victims(draw, gpus, size):
    """An incast, victims from its senders, and bystanders."""
    order, n = draw.sample(range(gpus), gpus), min(draw.choice([4, 8, 16]), gpus // 4)
    pairs = [(order[i], order[0]) for i in range(1, n + 1)]
    pairs += [(order[i], order[n + i]) for i in range(1, n // 2 + 1)]
    pairs += [(order[2 * n + i], order[3 * n + i]) for i in range(n)]
    return [send(a, b, round(size * draw.uniform(0.5, 1.5)), after=[]) for a, b in pairs]


def uneven_all_to_all(draw, gpus, size):
    """`size` for each pair, on the mean. A tenth of the ranks receive up to four times more."""
    hot = [draw.uniform(1, 4) if draw.random() < 0.1 else 1 for _ in range(gpus)]
    matrix = [[round(size * weight * draw.uniform(0.5, 1.5)) for weight in hot] for _ in hot]
    return [{"type": "all_to_all", "matrix": matrix}]


def _pairs(draw, gpus, size):
    """Sizes over two decades, and random starts."""
    ops = []
    for tag in range(4 * gpus):
        a, b = draw.sample(range(gpus), 2)
        wait = {"type": "compute", "ranks": [a, b], "after": [], "stream": "none"}
        ops.append(wait | {"name": f"wait {tag}", "duration_us": draw.random() * size / 400e3})
        ops.append(
            send(a, b, round(size * 10 ** draw.uniform(-1.5, 0.5)), after=f"wait {tag}", tag=tag)
        )
    return ops


def _ring(draw, gpus, size):
    group = draw.sample(range(gpus), gpus)
    return [{"type": "all_gather", "algorithm": "ring", "groups": [group], "bytes": size * gpus}]


def _rings(draw, gpus, size):
    """Each has one GPU of each leaf, and they are entered at random times."""
    late = {"type": "compute", "duration_us": size / 400e3, "jitter": 0.3}
    groups = {"size": gpus // 8, "stride": 8}
    return [late, {"type": "all_reduce", "algorithm": "ring", "groups": groups, "bytes": size * 4}]


def _tiers(draw, uplinks=(8, 4, 2)):
    return {"topology": "leaf_spine", "gpus_per_leaf": 8, "uplinks": draw.choice(uplinks)}


def _buffer(draw):
    return {"buffer_B": draw.choice([16384, 65536, 65536, 262144])}


def _graph(draw):
    """A ring of five switches with a chord, and wires of several widths."""
    links = [{"a": f"gpu{gpu}", "b": f"s{gpu % 5}", "count": 2} for gpu in range(16)]
    wires = [(i, (i + 1) % 5) for i in range(5)] + [(0, 2)]
    links += [{"a": f"s{a}", "b": f"s{b}", "count": draw.randint(1, 4)} for a, b in wires]
    return {"topology": "graph", "links": links, "virtual_channels": 3}


def _faults(draw):
    start_us = draw.uniform(1, 5)
    return [
        {"rail": 0, "lanes": draw.choice([0, 1, 2]), "from_us": start_us, "until_us": 3 * start_us},
        {"gpu": draw.randrange(16), "lanes": 2},
    ]


_NETWORK = {"pods": 4, "nics": 4, "nics_per_leaf": 8, "uplinks": 4}

# For each family: GPUs, traffic and its size, and a draw of the fabric, the pod's fields and mode.
FAMILIES = {
    "incast with victims": (32, _victims, 4 * MIB, lambda d: (_buffer(d), {}, "push")),
    "the same, two tiers": (32, _victims, 4 * MIB, lambda d: (_buffer(d) | _tiers(d), {}, "push")),
    "uneven all-to-all": (32, uneven_all_to_all, MIB // 4, lambda d: (_buffer(d), {}, "push")),
    "the same, oversubscribed": (
        *(32, uneven_all_to_all, MIB // 4),
        lambda d: (_buffer(d) | _tiers(d, (4, 2)), {}, "push"),
    ),
    "windowed pull": (
        *(32, uneven_all_to_all, MIB // 4),
        lambda d: ({"max_loads": d.choice([256, 1024, 4096])}, {}, "pull"),
    ),
    "pulled incast": (
        *(32, _victims, 4 * MIB),
        lambda d: ({"max_loads": d.choice([256, 1024, 4096])} | _tiers(d), {}, "pull"),
    ),
    "torus rings": (
        16,
        _ring,
        MIB // 2,
        lambda d: ({"topology": "torus", "dims": [4, 4]}, {}, "push"),
    ),
    "torus all-to-all": (
        *(16, uneven_all_to_all, MIB // 2),
        lambda d: ({"topology": "torus", "dims": d.choice([[4, 4], [8, 2]])}, {}, "push"),
    ),
    "rings, two tiers": (32, _rings, MIB, lambda d: (_tiers(d), {}, "push")),
    "pairs, mixed sizes": (16, _pairs, 4 * MIB, lambda d: (_buffer(d), {}, "push")),
    "buffers of 8 lines": (
        16,
        uneven_all_to_all,
        MIB // 2,
        lambda d: ({"buffer_B": 2048}, {}, "push"),
    ),
    "unlimited buffers": (
        *(32, _victims, 4 * MIB),
        lambda d: ({"buffer_B": "unlimited"} | _tiers(d), {}, "push"),
    ),
    "mesh, bound by HBM": (
        *(8, uneven_all_to_all, MIB),
        lambda d: ({"topology": "mesh"}, {"node.gpu_ports": 7}, d.choice(["push", "pull"])),
    ),
    "hash and weighted, faults": (
        *(16, uneven_all_to_all, MIB // 2),
        lambda d: (
            {"routing": d.choice(["spray", "hash", "weighted"])} | _tiers(d, (8, 4)),
            {"faults": _faults(d)},
            "push",
        ),
    ),
    "a user's graph": (16, uneven_all_to_all, MIB // 4, lambda d: (_graph(d), {}, "push")),
    "shared NICs and spines": (
        *(32, uneven_all_to_all, MIB // 8),
        lambda d: (
            {},
            {"node.gpu_count": 8, "scale_out": _NETWORK | {"rail_optimised": d.random() < 0.5}},
            "push",
        ),
    ),
}


def case(family, seed, scale=1):
    """The pod, the workload and the mode. `scale` multiplies the sizes."""
    gpus, traffic, size, settings = FAMILIES[family]
    draw = random.Random(f"{family} {seed}")
    fabric, fields, mode = settings(draw)
    ops = traffic(draw, gpus, round(size * scale))
    return fabric_pod(gpus, fields, **fabric), workload(*ops, ranks=gpus), mode


def errors(on, work, mode):
    """Of `rate` against `line`: in each rank's communication operations, and in the whole run."""
    runs = [simcore.simulate(on, work, mode=mode, engine=each) for each in ("rate", "line")]
    rate, line = (
        np.concatenate(
            [
                np.diff(run.timings_ps(rank)[0])[own.graph.ops["type"] > 2, 0]
                for rank, own in enumerate(work.per_rank)
            ]
        )
        for run in runs
    )
    return rate / line - 1, runs[0].sim_time_ps / runs[1].sim_time_ps - 1


def random_graph(draw, gpus):
    """A tree of switches with some chords. A GPU hangs on one or two."""
    switches = draw.randint(2, 7)
    wires = {(draw.randrange(i), i) for i in range(1, switches)}
    wires |= {tuple(sorted(draw.sample(range(switches), 2))) for _ in range(draw.randint(0, 5))}
    links = [{"a": f"s{a}", "b": f"s{b}", "count": draw.randint(1, 2)} for a, b in sorted(wires)]
    for gpu in range(gpus):
        for home in {gpu % switches, draw.choice([gpu % switches, draw.randrange(switches)])}:
            links.append({"a": f"gpu{gpu}", "b": f"s{home}", "lanes": draw.choice([4, 4, 1])})
    return links


def random_job(seed):
    """A valid pod with tight buffers and faults, a workload, and the options of a run."""
    draw = random.Random(seed)
    while True:
        fabric = draw.choice(
            [
                {},
                {"topology": "leaf_spine", "gpus_per_leaf": 2, "uplinks": draw.choice([1, 2])},
                {"topology": "racks", "gpus_per_leaf": 2, "uplinks": 3},
                {"topology": "mesh"},
                {"topology": "torus", "dims": draw.choice([[8], [4, 2], [2, 2, 2]])},
                {"topology": "graph", "links": random_graph(draw, 8)},
            ]
        ) | {
            "buffer_B": draw.choice([288, 1024, 8192, None, "unlimited"]),
            "max_loads": draw.choice([1, 40, None, "unlimited"]),
            "routing": draw.choice(["spray", "weighted", "hash"]),
            "virtual_channels": draw.randint(1, 3),
        }
        fields = {
            "switches": draw.randint(1, 3),
            "node.gpu_ports": 7,
            "node.hbm_bw_gbps": draw.choice([90, 512, 4000]),
            "link.header_B": draw.choice([0, 32]),
            "switch.reduction": draw.random() < 0.5,
            "runtime": draw.choice([None, None, {}]),
        }
        if draw.random() < 0.3:
            fields["scale_out"] = {"pods": 2, "nics": draw.choice([2, 8]), "nics_per_leaf": 2}
        on = fabric_pod(8, fields, **fabric)
        if simcore.validate(on):
            continue
        graph = wiring_of(on).graph
        faults = []
        for link in draw.sample(graph.links.tolist(), draw.randint(0, 3)):
            start_us, ends = draw.uniform(0, 9), [graph.names[node] for node in link[:2]]
            lanes, until_us = draw.choice([0, 0, 1]), start_us + draw.uniform(0.1, 9)
            faults.append({"link": ends, "lanes": lanes, "from_us": start_us, "until_us": until_us})
        if not simcore.validate(on := with_fields(on, {"faults": faults})):
            break
    gpus, size = on.gpu_total, draw.choice([300, 5000, 40_000])
    kind = draw.choice(["all_reduce", "all_gather", "broadcast", "reduce"])
    ops = [
        *_pairs(draw, gpus, size)[:12],
        uneven_all_to_all(draw, gpus, size)[0] | {"after": []},
        {"type": kind, "bytes": 8 * size, "after": [], "algorithm": draw.choice(["auto", "ring"])},
    ]
    work = workload(*ops, ranks=gpus, repeat=draw.randint(1, 2))
    return on, work, {"mode": draw.choice(["push", "pull"]), "seed": seed}
