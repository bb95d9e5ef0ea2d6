import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simcore
from simcore.bindings.nccl_tests.command import find_sweeps
from simcore.bindings.stripping import strip_scenario
from simcore.cluster.jobs import DURATION, ITERATIONS, WORKLOAD
from simcore.errors import InputError, WorkloadError
from simcore.scenario.job_workloads import WorkloadResolver
from support.scenario_files import clique, clique_set, text_of

MIB = 2**20
COMMAND = ["mpirun", "-n", "72", "/opt/all_gather_perf", "-b", "1M", "-e", "4M", "-f", "2"]


def sweeps(command):
    found, _ = find_sweeps(["bash", "-c", command] if isinstance(command, str) else command)
    return [(s.collective, list(s.sizes), s.runs, s.gpus_per_process) for s in found]


def test_precedence():
    assert WorkloadResolver("moe").of({WORKLOAD: "All-To-All"}, [COMMAND]).label == "all-to-all"
    flagged = WorkloadResolver("moe").of({}, [COMMAND])
    assert (flagged.label, flagged.origin) == ("moe", "--workload")
    assert "takes the place" in flagged.warnings[0]
    commanded = WorkloadResolver().of({}, [["sshd", "-De"], COMMAND])
    assert commanded.label == "nccl-tests all_gather 1 MiB to 4 MiB"
    assert "simulated once" in commanded.warnings[0]
    default = WorkloadResolver().of({}, [["python", "train.py"]])
    assert default.workload.per_rank[0].graph.ops["bytes"].tolist() == [2**30]
    assert "one 1 GiB all-reduce" in default.warnings[0]


def test_a_path_is_relative_to_the_manifest_and_can_be_forbidden(tmp_path):
    (tmp_path / "step.yaml").write_text("ops: [{type: barrier}]")
    (tmp_path / "moe").write_text("{name: mine, ops: [{type: barrier}]}")
    assert WorkloadResolver().of({WORKLOAD: "step.yaml"}, folder=tmp_path).label == "step"
    assert WorkloadResolver().of({WORKLOAD: "moe"}, folder=tmp_path).label == "mine"
    closed = WorkloadResolver(paths=False)
    assert closed.of({WORKLOAD: "moe"}, folder=tmp_path).label == "moe"
    for name in ("step.yaml", tmp_path / "step.yaml"):
        with pytest.raises(InputError, match="files cannot be named here"):
            closed.of({WORKLOAD: name}, folder=tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        ["mpirun", "-np", "8", "-n", "8", "b/all_reduce_perf", "-b", "1M", "-e", "4M", "-f", 2],
        ["all_reduce_perf_mpi", "--minbytes=1M", "--maxbytes", "4MB", "-f2", "-c", "0"],
        "mpirun -n 4 \\\n -x A=b \\\r\n  ./all_reduce_perf -b 1M \\\n -e 4M -f 2\nhead -n 1",
        "$BIN/all_reduce_perf -b '1M' -e \"4M\" -f 2 2>&1 | tail -n 3 # -n 7",
        "# all_gather_perf\necho all_gather_perf; all_reduce_perf -b 1M -e 4M -f 2 && tail -f x",
        'export MAX=4M; ARGS="-b 1M -f 2"; T=/x/all_reduce_perf\n$T $ARGS -e $MAX -n ${N:-20}',
        'mpirun -np $(wc -l < hosts) bash -c "all_reduce_perf -b 1M -e 4M -f 2"',
        "out=$(all_reduce_perf -b 1M -e 4M -f 2)",
    ],
)
def test_spellings_of_one_command(command):
    # By default one warm-up, then 20 runs out of place and 20 in place.
    assert sweeps(command) == [("all_reduce", [MIB, 2 * MIB, 4 * MIB], 41, 1)]


def test_options_and_defaults():
    assert sweeps("alltoall_perf; sendrecv_perf -b 8 -e 30 -i 8 -n 100 -w 1 -g 4 -t 2") == [
        ("all_to_all", [32 * MIB], 41, 1),
        ("sendrecv", [8, 16, 24], 201, 8),
    ]
    assert sweeps("python measure_perf.py; kernel_perf -b 8; ls /opt/all_reduce_perf") == []


@pytest.mark.parametrize(
    ("script", "warning"),
    [
        ("all_reduce_perf -g $(nproc) -b 8", "-g is a variable"),
        ("all_reduce_perf $ARGS", "$ARGS stands for"),
        ("for i in 1 2; do all_reduce_perf; done", "in a loop"),
        ("hypercube_perf", "not simulated"),
    ],
)
def test_what_cannot_be_known_is_said(script, warning):
    assert warning in WorkloadResolver().of({}, [["sh", "-c", script + " "]]).warnings[0]


def test_a_sweep_of_very_many_sizes_is_sampled_and_keeps_its_bytes():
    traffic = WorkloadResolver().of(
        {}, [["all_reduce_perf", "-b", "8", "-e", "8G", "-n", "1", "-w", "0"]]
    )
    sizes = traffic.workload.per_rank[0].graph.ops["bytes"].tolist()
    assert len(sizes) == 64
    total = sum(size * runs for size, runs in zip(sizes, traffic.runs, strict=True))
    assert total == 2 * sum(range(8, 2**33 + 1, MIB))


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("2h30m", 9000), ("1.5 H", 5400), ("250ms", 0.25), ("2d", 172800)],
)
def test_durations(text, seconds):
    traffic = WorkloadResolver().of({DURATION: text})
    assert traffic.timed
    assert traffic.duration_us == seconds * 1e6


def test_a_misspelt_annotation_is_named():
    traffic = WorkloadResolver().of({"simcore.io/iteration": "3"})
    assert not traffic.timed
    assert ITERATIONS in traffic.warnings[-1]


@pytest.mark.parametrize(
    ("annotations", "command", "message"),
    [
        ({WORKLOAD: "nope"}, "", "annotation simcore.io/workload: nope: there is no such"),
        ({WORKLOAD: ""}, "", "not a bundled workload"),
        ({DURATION: "90"}, "", "with units"),
        ({DURATION: "-1h"}, "", "not allowed"),
        ({ITERATIONS: "1.5"}, "", "whole number"),
        ({ITERATIONS: "1", DURATION: "1s"}, "", "Keep one"),
        ({}, "all_reduce_perf -b lots", "all_reduce_perf -b: 'lots' is not a number"),
        ({}, "all_reduce_perf -b 2G -e 1G", "larger than -e"),
        ({}, "all_reduce_perf -n", "whole number"),
    ],
)
def test_bad_input(annotations, command, message):
    with pytest.raises(InputError, match=message) as caught:
        WorkloadResolver().of(annotations, [command.split()], place="jobs.yaml:3")
    assert caught.value.message.startswith("jobs.yaml:3: ")


def test_a_workload_of_another_size():
    traffic = WorkloadResolver().of({WORKLOAD: "llm-144"}, place="jobs.yaml:3")
    with pytest.raises(
        WorkloadError, match="3: the workload llm-144 has 144 ranks, and the job runs on 16"
    ):
        traffic.for_ranks(16)


def test_variables_cannot_blow_a_script_up():
    with pytest.raises(InputError, match="more than 10,000 times"):
        WorkloadResolver().of({}, [["sh", "-c", f"A={'x' * 999}; all_reduce_perf {'$A' * 10_001}"]])


WORDS = "all_reduce_perf sendrecv_perf -b -e -f -i -n -g 0 8 1T $X X= ; ( ) ` ' \" \\ # do done"


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*WORDS.split(), "\n"]), max_size=12), st.sampled_from([" ", ""]))
def test_any_script_is_read_or_refused(words, glue):
    with contextlib.suppress(InputError):
        assert WorkloadResolver().of({}, [["sh", "-c", glue.join(words)]]).origin in (
            "command",
            "default",
        )


def test_among_texts_without_folders_a_path_stands_for_the_file_of_its_name():
    def run(*paths, **more):
        sets = (
            clique_set(f"s{index}", clique("w", 2), annotations={"simcore.io/workload": path})
            for index, path in enumerate(paths)
        )
        texts = {"sets.yaml": text_of(*sets), "w.yaml": "{name: ours, ops: [{type: barrier}]}"}
        return simcore.run_scenario(texts=strip_scenario(texts), paths=False, **more).to_dict()

    outcome = run("../w.yaml", workload="moe")
    assert outcome["jobs"][0]["traffic"]["name"] == "ours"
    assert "WORKLOAD_NOT_USED" in [warning["code"] for warning in outcome["warning_codes"]]
    with pytest.raises(simcore.SimcoreError, match="both named, and there is one file"):
        run("a/w.yaml", "b/w.yaml")
