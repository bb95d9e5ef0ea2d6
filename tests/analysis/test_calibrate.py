"""`simrun calibrate` on logs that a pod of known parameters made, and on logs it must refuse."""

import random
from pathlib import Path

import pytest

import simcore
from simcore.analysis.bandwidth import measure, time_collective

KNOWN = {
    **{"launch_us": 11.0, "copy_GBps": 700, "fill_us": 3.0},
    **{"ll_step_us": 0.7, "ll_efficiency": 0.3, "ll128_step_us": 1.9, "ll128_efficiency": 0.6},
    **{"simple_step_us": 6.0, "simple_efficiency": 0.82},
    **{"switch_latency_us": 60.0, "switch_efficiency": 0.66, "switch_fill_us": 1.5},
    **{"p2p_latency_us": 4.5, "p2p_peer_us": 0.6, "p2p_efficiency": 0.7, "p2p_copy_GBps": 1600},
}
SIZES = [2**power for power in range(8, 34)]
BINARIES = {"all_to_all": "alltoall"}


def log(kind, gpus=8, sizes=SIZES, *, on="h100-sxm", hosts=1, spoil=lambda us: us, wrong=0):
    """As nccl-tests prints it."""
    pod = simcore.load_pod(on, {"runtime": KNOWN})
    lines = [
        f"# Collective test starting: {BINARIES.get(kind, kind)}_perf",
        f"# nThread 1 nGpus 1 minBytes {sizes[0]} maxBytes {sizes[-1]} step: 2(factor) iters: 20",
        "# Using devices",
        *(
            f"#  Rank {r} Group 0 Pid {r} on n{r * hosts // gpus} device 0 [0x1] {pod.node.name}"
            for r in range(gpus)
        ),
        "#                                   out-of-place              in-place",
        "#  size count type redop root  time algbw busbw #wrong  time algbw busbw #wrong",
    ]
    for row in measure(pod, kind, sizes, gpus=gpus):
        size, time_us = row["size_bytes"], spoil(row["time_us"])
        rates = (row[key] * row["time_us"] / time_us for key in ("algbw_GBps", "busbw_GBps"))
        half = f"{time_us:.2f} {next(rates):.2f} {next(rates):.2f} {wrong}"
        lines.append(f"  {size} {size // 4} float sum -1  {half}  {half}")
    return "\n".join([*lines, "# Out of bounds values : 0 OK", "# Avg bus bandwidth : 1\n"])


def saved(text, name="run.log"):
    Path(name).write_text(text)
    return name


def test_known_parameters_are_recovered(simrun):
    kinds = "all_reduce", "all_gather", "all_to_all"
    text = "".join(log(kind, gpus, on="gb200-nvl72") for kind in kinds for gpus in (2, 8, 24))
    done = simrun("calibrate", "gb200-nvl72", saved(text), "--json", "-o", "fitted.yaml")
    assert (done.json["undetermined"], done.json["bounded"]) == ([], [])
    assert {key: done.json["runtime"][key] for key in KNOWN} == pytest.approx(KNOWN, rel=0.03)
    errors = done.json["error_pct"]
    assert errors["before"]["median"] > 15
    assert max(errors["after"]["worst"], errors["held_out"]["p90"]) < 0.5

    fitted = simcore.load_pod("fitted.yaml")
    assert dict(fitted.runtime) == done.json["runtime"]
    again = simrun("collective", "fitted.yaml", "all_reduce", "-b", 256, "-g", 2, "--json").json
    assert again["warnings"] == []
    assert [row["time_us"] for row in again["rows"]] == [
        row["simulated_us"] for row in done.json["rows"][: len(SIZES)]
    ]


def test_noise_and_outliers_hardly_move_the_fit_and_it_repeats(simrun):
    draw = random.Random(1)

    def spoil(time_us):
        return time_us * draw.gauss(1, 0.02) * (3 if draw.random() < 0.08 else 1)

    text = "".join(log("all_gather", gpus, spoil=spoil) for gpus in (2, 4, 8))
    for name in ("one", "two"):
        done = simrun("calibrate", "h100-sxm", saved(text), "-o", "p", "--plot", f"{name}.svg")
        Path("p").rename(name)
    assert all(word in done.out for word in ("before the fit", "held-out", "left alone"))
    assert "more than a factor of 2 for all_gather of" in done.err
    assert Path("one").read_bytes() == Path("two").read_bytes()
    assert Path("one.svg").read_bytes() == Path("two.svg").read_bytes()
    assert "measured (marks)" in Path("one.svg").read_text()
    runtime = simcore.load_pod("one").runtime
    for name in ("launch_us", "simple_efficiency"):
        assert getattr(runtime, name) == pytest.approx(KNOWN[name], rel=0.05)


def test_what_the_data_cannot_show_is_named_and_left_alone(simrun):
    done = simrun("calibrate", "h100-sxm", saved(log("all_gather", sizes=SIZES[-5:])), "--json")
    unseen = {name for name in KNOWN if name.startswith(("p2p", "switch", "ll_", "launch"))}
    assert unseen <= set(done.json["undetermined"])
    preset = simcore.load_pod("h100-sxm").runtime
    for name in done.json["undetermined"]:
        assert done.json["runtime"][name] == getattr(preset, name)
    assert done.json["error_pct"]["after"]["worst"] < 2


def test_an_uncalibrated_pod_gets_a_fit_and_keeps_its_hardware(simrun):
    name = saved(log("sendrecv", on="ualink-8"))
    assert simrun("calibrate", "ualink-8", name, "--set", "name=#: $x$", "-o", "p.yaml").status == 0
    fitted = simcore.load_pod("p.yaml")
    assert fitted.runtime.p2p_efficiency == pytest.approx(KNOWN["p2p_efficiency"], rel=0.01)
    bare = simcore.load_pod("p.yaml", {"runtime": {}, "calibration": None})
    assert bare == simcore.load_pod("ualink-8", {"name": "#: $x$"})


def unnamed():
    """With checking off, all_gather and alltoall look alike."""
    return log("all_gather", wrong="N/A").partition("\n")[2].replace(" sum ", " none ")


def test_the_json_of_simrun_collective_calibrates_and_one_gpu_count_is_called_rough(simrun):
    changes = "--set", "runtime.launch_us=3.5", "--set", "runtime.ll_step_us=0.6"
    changes += "--set", "runtime.ll128_step_us=0.8", "--set", "runtime.p2p_efficiency=0.6"
    for kind in ("all_reduce", "all_to_all"):
        saved(simrun("collective", "h100-sxm", kind, *changes, "--json").out, kind)
    done = simrun("calibrate", "h100-sxm", "all_reduce", "all_to_all", "--json").json
    assert done["error_pct"]["after"]["p90"] < 2
    assert done["runtime"]["p2p_efficiency"] == pytest.approx(0.6, rel=0.02)
    assert "launch_us" in done["bounded"] + done["undetermined"]
    saved(simrun("collective", "h100-sxm", "all_gather", "--mode", "pull", "--json").out)
    assert "pull mode" in simrun("calibrate", "h100-sxm", "run.log").err


def test_a_fit_to_a_forced_ring_says_nothing_of_the_switch(simrun):
    sweep = "collective", "h100-sxm", "all_reduce", "--algorithm", "ring", "--json"
    assert simrun("calibrate", "h100-sxm", saved(simrun(*sweep).out), "-o", "ours.yaml").status == 0
    assert simrun("collective", "ours.yaml", *sweep[2:]).json["warnings"] == []
    (warning,) = simrun("collective", "ours.yaml", "all_reduce", "--json").json["warnings"]
    assert "which ours was calibrated" in warning
    assert "all_reduce by auto" in warning


def erratic():
    draw = random.Random(2)
    return log("all_gather", sizes=SIZES[:18], spoil=lambda us: us * draw.choice([1, 2, 5, 9]))


NET = "n0:1:1 [0] NCCL INFO Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0/GDRDMA\n"
REFUSED = {
    "is empty": lambda: "",
    "cut short": lambda: log("all_reduce")[:1800],
    "wrong": lambda: log("all_reduce", wrong=12),
    "NET/IB": lambda: NET + log("all_reduce"),
    "crossed a network, and the pod's, with 8 NICs": lambda: log("all_reduce", hosts=2),
    "3 pods cannot share 8 ranks": lambda: log("all_reduce", hosts=3),
    "16 ranks, more than the 8": lambda: log("all_reduce", 16, on="gb200-nvl72"),
    "from a faster machine": lambda: log("all_gather", on="b200-sxm"),
    "network or PCIe": lambda: log("all_gather", spoil=lambda us: 15 * us),
    "a fit needs 4 sizes": lambda: log("all_gather", sizes=SIZES[:3]),
    "--collective": unnamed,
    "no runtime makes": erratic,
    "for all_reduce on 8 GPUs": lambda: "".join(
        log(kind, gpus, spoil=lambda us, bad=(kind, gpus) == ("all_reduce", 8): us * (1 + 3 * bad))
        for kind in ("all_gather", "reduce_scatter", "all_reduce")
        for gpus in (2, 4, 8)
    ),
    "reaches only": lambda: log("all_gather", sizes=SIZES[:-7], spoil=lambda us: 4.5 * us),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_log_is_refused_with_its_cause_and_nothing_is_written(simrun, cause):
    done = simrun("calibrate", "h100-sxm", saved(REFUSED[cause]()), "-o", "fitted.yaml")
    assert done.status in (1, 2)
    assert cause in done.err
    assert "run.log" in done.err
    assert not Path("fitted.yaml").exists()


def test_several_hosts_count_as_one_domain_only_for_such_gpus_or_on_the_users_word(simrun):
    rack = saved(log("all_gather", on="gb200-nvl72", hosts=2), "rack.log")
    assert simrun("calibrate", "gb200-nvl72", rack).status == 0
    other = saved(log("all_gather", hosts=2))
    assert "--one-domain" in simrun("calibrate", "ualink-72", other).err
    assert simrun("calibrate", "ualink-72", other, "--one-domain").status == 0


def table_across(**scale_out):
    """Of a cluster whose network is slower than the preset's, as a table with `nodes`."""
    pod = simcore.load_pod("h100-sxm", {f"scale_out.{k}": v for k, v in scale_out.items()})
    rows = [
        f"{kind},{gpus},{nodes},{size},"
        f"{time_collective(pod, kind, size, gpus, pods=nodes).sim_time_us}"
        for kind in ("all_reduce", "all_gather")
        for gpus, nodes in ((2, 2), (32, 4))
        for size in SIZES[::3]
    ]
    return saved("\n".join(["collective,gpus,nodes,size_bytes,time_us", *rows]), "nodes.csv")


def test_runs_on_several_nodes_fit_the_network_and_leave_the_runtime(simrun):
    name = table_across(latency_us=30, efficiency=0.7)
    done = simrun("calibrate", "h100-sxm", name, "--json", "-o", "ours.yaml", "--plot", "a.svg")
    assert done.json["error_pct"]["before"]["median"] > 15
    assert done.json["error_pct"]["held_out"]["median"] < 2
    ours, preset = simcore.load_pod("ours.yaml"), simcore.load_pod("h100-sxm")
    assert ours.scale_out.efficiency == pytest.approx(0.7, rel=0.02)
    assert (ours.runtime, ours.scale_out.pods) == (preset.runtime, 1)
    assert "32 GPUs in 4 pods" in Path("a.svg").read_text()
    ran = simrun("collective", "ours.yaml", "all_reduce", "--set", "scale_out.pods=2", "-e", "8")
    assert "is fitted to nodes.csv" in ran.err


def test_other_nics_than_the_pods_are_refused_until_they_are_given(simrun):
    name = table_across(nics=2, nic_gbps=100)
    assert "--set scale_out.nics" in simrun("calibrate", "h100-sxm", name).err
    nics = "--set", "scale_out.nics=2", "--set", "scale_out.nic_gbps=100"
    assert "on held-out sizes" in simrun("calibrate", "h100-sxm", name, *nics).out


def test_one_bad_run_among_good_ones_is_left_out_with_a_warning(simrun):
    name = saved(log("all_gather") + log("all_reduce", wrong=1))
    done = simrun("calibrate", "h100-sxm", name, "--json")
    assert {row["collective"] for row in done.json["rows"]} == {"all_gather"}
    assert "Left out run.log, run 2" in done.json["warnings"][0]


def test_a_table_is_read_by_system_and_a_dense_sweep_is_thinned(simrun):
    rows = measure(simcore.load_pod("a100-sxm"), "all_gather", range(1000, 300_000, 1000), gpus=2)
    lines = [f"{s},2,all_gather,{r['size_bytes']},{r['time_us']}" for r in rows for s in "ab"]
    name = saved("\n".join(["system,gpus,collective,size_bytes,time_us", *lines]), "t.csv")
    assert "--system: a, b" in simrun("calibrate", "a100-sxm", name).err
    done = simrun("calibrate", "a100-sxm", name, "--system", "B", "--json")
    sizes = [row["size_bytes"] for row in done.json["rows"]]
    assert (len(sizes) <= 64, sizes[0], sizes[-1]) == (True, 1000, 299_000)
    assert "of the 299 sizes" in done.err


@pytest.mark.parametrize(
    "output", [("-o", "run.log"), ("-o", "notes.txt"), ("-o", "no/p.yaml"), ("--plot", "x.gif")]
)
def test_no_output_replaces_what_is_no_pod(simrun, output):
    text = log("all_gather")
    saved("my notes", "notes.txt")
    assert simrun("calibrate", "h100-sxm", saved(text), *output).status == 2
    assert (Path("run.log").read_text(), Path("notes.txt").read_text()) == (text, "my notes")
