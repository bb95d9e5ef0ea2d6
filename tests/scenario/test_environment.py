"""A container's variables, and what nccl-tests' options do to a job."""

import subprocess

import pytest

import simcore
from simcore.bindings.kubernetes.variables import expanded
from simcore.bindings.stripping import strip_scenario
from support.scenario_files import (
    cluster,
    manifest,
    node,
    pod_spec,
    runtime,
    scenario,
    text_of,
    trainjob,
)

BENCH = "all_reduce_perf -b 64M -e 64M"


def bench(script, env=None, worker_env=None, workers=2):
    def role(count, gpus, variables, **more):
        spec = pod_spec(gpus)
        listed = [{"name": name, "value": value} for name, value in (variables or {}).items()]
        spec["containers"][0] |= {"env": listed, **more}
        return {"replicas": count, "template": {"spec": spec}}

    command = script if isinstance(script, list) else ["bash", "-c", script]
    roles = {"Launcher": role(1, 0, env, command=command), "Worker": role(workers, 4, worker_env)}
    spec = {"slotsPerWorker": 4, "mpiReplicaSpecs": roles}
    return manifest("kubeflow.org/v2beta1", "MPIJob", "bench", spec=spec)


def outcome(*documents):
    (replica,) = scenario(cluster(4, 4), *documents)["jobs"][0]["replicas"]
    return replica["transport"], replica["sim_time_us"]


def test_variables_give_what_their_values_written_out_do():
    plain = outcome(bench(f"mpirun -np 4 -npernode 2 {BENCH}"))
    listed = ["mpirun", "-np", "$(RANKS)", "-N", "2", "all_reduce_perf", "-b", "$(B)", "-e", "$(B)"]
    assert outcome(bench(listed, {"RANKS": "4", "B": "64M"})) == plain
    assert outcome(bench(f"EACH=2\nmpirun -npernode $EACH {BENCH}")) == plain
    sums = "HOSTS=2; NP=$(( HOSTS * ($EACH + 1) )); mpirun -np $NP -N $((NP / 2))"
    assert outcome(bench(f"{sums} {BENCH}", {"EACH": "1"})) == plain
    assert outcome(bench(f"mpirun {BENCH}")) != plain


SCRIPTS = [  # each leaves N as its second item, and NCCL_IB_DISABLE as its third
    ('N=2; echo "N=$N, NCCL_IB_DISABLE=${NCCL_IB_DISABLE:-1}"', "2", None),
    ("export N=2 NCCL_IB_DISABLE=1\nunset NCCL_IB_DISABLE", "2", None),
    ("N=2; N=3 NCCL_IB_DISABLE=1 python check.py", "2", None),
    ("N=1; N+=2; E=; export NCCL_IB_DISABLE=${E:-$N}", "12", "12"),
    (': "${N:=4}"; : ${N:=5}', "4", None),
    ('A=(x 6); A+=(7); N=$(echo); N="${A[@]}"', "x 6 7", None),
    ('D=0; N=1; if [ "$D" = 1 ]; then export NCCL_IB_DISABLE=1; else N=2; fi', "2", None),
    ("D=3; if [ $D -lt 2 ]; then N=1; elif [ $D -eq 3 ]; then N=2; else N=3; fi", "2", None),
    (
        'N=1; [ -n "$N" ] && N=2; [ -z "$N" ] && N=3; test $N = 9 || export NCCL_IB_DISABLE=1',
        "2",
        "1",
    ),
    ('if [ -z "$N" ]; then N=8; fi', "8", None),
]


@pytest.mark.parametrize(("script", "n", "variable"), SCRIPTS)
def test_a_script_is_followed_as_bash_runs_it(script, n, variable):
    found = expanded(["bash", "-c", f"{script}\nmpirun <$N>\nexport NCCL_IB_DISABLE=9"], [])
    assert (f"<{n}>" in found.words[2], dict(found.nccl).get("NCCL_IB_DISABLE")) == (True, variable)
    shown = f'python() {{ :; }}; {{ {script}\n}} >/dev/null; echo "$N|$NCCL_IB_DISABLE"'
    real = subprocess.check_output(["bash", "-c", shown], text=True, env={})
    assert real == f"{n}|{variable or ''}\n"


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("if [ -d /dev/x ]; then export NCCL_IB_DISABLE=1; fi; mpirun", "NCCL_VARIABLE_UNKNOWN"),
        (
            f"mpirun -x NCCL_IB_DISABLE=0 {BENCH}; mpirun -x NCCL_IB_DISABLE=1",
            "NCCL_VARIABLES_DIFFER",
        ),
        (f"mpirun -np 8 {BENCH}; mpirun -np 4", "RANKS_DIFFER"),
    ],
)
def test_what_a_script_leaves_in_doubt_is_named(script, code):
    document = scenario(cluster(4, 4), bench(f"{script} {BENCH}"))
    assert code in [warning["code"] for warning in document["warning_codes"]]


def test_a_probe_sets_no_ranks_and_a_list_of_hosts_does():
    assert outcome(bench(f"mpirun -np 2 hostname; mpirun {BENCH}")) == outcome(
        bench(f"mpirun {BENCH}")
    )
    listed = outcome(bench(f"mpirun -np 2 -H a:1,b:1 {BENCH} -g 4"))
    assert listed == outcome(bench(f"mpirun -N 1 {BENCH} -g 4"))


def test_a_number_that_a_command_would_give_is_named_as_unknown():
    script = f"N=$(wc -l < hosts)\nNP=$(( N * 4 ))\nmpirun -np $NP -N 2 {BENCH}"
    document = scenario(cluster(4, 4), bench(script))
    assert any("-np is '${NP}', not a number" in warning for warning in document["warnings"])
    assert outcome(bench(script)) == outcome(bench(f"mpirun -N 2 {BENCH}"))


PATHS = [
    ("mpirun", None, None, "infiniband"),
    ("mpirun -x NVIDIA_IMEX_CHANNELS=0", None, None, "nvlink"),
    ("mpirun -x NCCL_MNNVL_ENABLE=0", None, {"NVIDIA_IMEX_CHANNELS": "0"}, "infiniband"),
    (
        "mpirun -x NCCL_P2P_DISABLE",
        {"NCCL_P2P_DISABLE": "1", "NVIDIA_IMEX_CHANNELS": "0"},
        None,
        "infiniband",
    ),
    ("export NCCL_IB_DISABLE=1; mpirun", None, None, "tcp"),
    ("mpirun $MORE", {"MORE": "-x NCCL_IB_DISABLE=1"}, None, "tcp"),
    ("# or -x NCCL_IB_DISABLE=1\nmpirun", None, None, "infiniband"),
    ("mpirun -x NCCL_IB_HCA=eth0", None, None, "tcp"),
    ("mpirun -x NCCL_IB_HCA==mlx5_0,mlx5_1", None, None, "infiniband"),
    ("mpiexec -genv NCCL_NET Socket", None, None, "tcp"),
    ("mpirun", None, {"NCCL_IB_DISABLE": "1"}, "tcp"),
    ("mpirun -x NCCL_IB_DISABLE=0", None, {"NCCL_IB_DISABLE": "1"}, "infiniband"),
    ("mpirun -x NCCL_CUMEM_ENABLE=0", None, {"NVIDIA_IMEX_CHANNELS": "0"}, "infiniband"),
]


@pytest.mark.parametrize(("launch", "env", "worker_env", "transport"), PATHS)
def test_nccls_variables_choose_the_path_also_once_secrets_are_stripped(
    launch, env, worker_env, transport
):
    job = bench(f"{launch} -x TOKEN=hunter2 {BENCH}", env, worker_env)
    assert outcome(job)[0] == transport
    texts = {"all.yaml": text_of(cluster(4, 4), job)}
    stripped = strip_scenario(texts)
    assert "hunter2" not in str(stripped)
    assert (
        simcore.run_scenario(texts=stripped).to_dict()["jobs"]
        == scenario(cluster(4, 4), job)["jobs"]
    )


def chosen(flags, program="all_reduce", size="64M", workers=2):
    """On H100 nodes: the job, and the algorithms and protocols of its collective."""
    nodes = cluster(*(node(name, 8, name, "H100") for name in "abcd"))
    job = bench(f"mpirun {flags} {program}_perf -b {size} -e {size}", workers=workers)
    worker = job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]
    worker["containers"][0]["resources"]["limits"]["nvidia.com/gpu"] = 8
    job["spec"]["slotsPerWorker"] = 8
    texts = {"all.yaml": text_of(nodes, job)}
    played = simcore.run_scenario(texts=texts)
    assert simcore.run_scenario(texts=strip_scenario(texts)).to_dict() == played.to_dict()
    rows = [row for result in played.results.values() for row in result.ops]
    return played.to_dict(), [(*row["algorithms"], *row["protocols"]) for row in rows]


@pytest.mark.parametrize(
    ("flags", "size", "workers", "algorithm", "protocol"),
    [
        ("-x NCCL_ALGO=Ring -x NCCL_PROTO=simple", "1K", 4, "ring", "Simple"),
        ("-x NCCL_ALGO=TREE -x NCCL_PROTO=^LL,Simple", "1K", 4, "tree", "LL128"),
        ("-x NCCL_ALGO=ring,tree -x NCCL_PROTO=LL", "1K", 4, "tree", "LL"),
        ("-x 'NCCL_ALGO=ring;allreduce:NVLSTree'", "1K", 4, "switch", "Simple"),
        ('-x NCCL_ALGO="allgather:ring;AllReduce:^tree,nvlstree"', "1K", 4, "ring", "LL"),
        ("-x NCCL_ALGO=^Ring -x NCCL_PROTO=LL128", "8G", 2, "tree", "LL128"),
        ("-x NCCL_ALGO=CollnetChain -x NCCL_COLLNET_ENABLE=1", "1K", 2, "tree", "LL"),
        ("-x NCCL_ALGO=NVLS", "1K", 1, "switch", "Simple"),
        ("-x NCCL_ALGO=^NVLS", "8G", 1, "ring", "Simple"),
        ("-x NCCL_PROTO=LL128", "8G", 1, "ring", "LL128"),
        ("-x NCCL_ALGO=$UNSET", "8G", 1, "switch", "Simple"),
    ],
)
def test_nccl_chooses_among_what_its_lists_allow(flags, size, workers, algorithm, protocol):
    assert chosen(flags, size=size, workers=workers)[1] == [(algorithm, protocol)]


@pytest.mark.parametrize(
    ("flags", "program", "cause"),
    [
        ("-x NCCL_ALGO=Tree", "all_gather", "no algorithm for all_gather"),
        ("-x NCCL_ALGO=NVLSTree -x NCCL_PROTO=LL", "all_reduce", "no algorithm for all_reduce"),
        ("-x NCCL_ALGO=CollnetChain", "all_reduce", "no algorithm for all_reduce"),
        ("-x NCCL_ALGO=Rings", "alltoall", "'rings' is none of"),
        ("-x NCCL_PROTO=gather:LL", "all_reduce", "'gather' is none of"),
    ],
)
def test_lists_that_nccl_refuses_fail_the_job(flags, program, cause):
    document, _ = chosen(flags, program)
    assert document["jobs"][0]["phase"] == "Failed"
    assert cause in document["errors"][0]["message"]


def test_sends_and_receives_take_no_notice_of_the_lists():
    assert chosen("-x NCCL_ALGO=Tree -x NCCL_PROTO=LL", "alltoall")[1] == [("direct", "P2P")]


def test_an_excluded_protocol_is_not_taken_though_it_would_be_faster():
    _, [(_, protocol)] = chosen("-x NCCL_PROTO=LL", size="8G", workers=1)
    assert protocol == "LL"


def test_every_kind_of_variable_together_survives_stripping():
    script = f"N=$((HOSTS * $(EACH)))\nexport NCCL_PROTO=$HOW\nmpirun -np $N -N $EACH {BENCH}"
    env = {"HOSTS": "2", "EACH": "2", "HOW": "Simple", "A": "Tree", "NCCL_ALGO": "$(A)"}
    job = bench(script, env | {"TOKEN": "hunter2"}, {"NCCL_IB_DISABLE": "1"})
    stripped = strip_scenario({"all.yaml": text_of(cluster(4, 4), job)})
    assert "hunter2" not in str(stripped)
    assert simcore.run_scenario(texts=stripped).to_dict() == scenario(cluster(4, 4), job)
    flags = "-x NCCL_PROTO=Simple -x NCCL_ALGO=Tree -x NCCL_IB_DISABLE=1"
    assert outcome(job) == outcome(bench(f"mpirun -np 4 -N 2 {flags} {BENCH}"))


def test_the_variables_of_a_trainjob_s_patch_count_and_survive_stripping():
    env = [{"name": "SIZE", "value": "1M"}, {"name": "NCCL_IB_DISABLE", "value": "1"}]
    pod = {"template": {"spec": {"containers": [{"name": "node", "env": env}]}}}
    jobs = {"replicatedJobs": [{"name": "node", "template": {"spec": pod}}]}
    patches = [{"trainingRuntimeSpec": {"template": {"spec": jobs}}}]
    job = trainjob("a", 2, runtime="r", runtimePatches=patches)
    job["metadata"]["annotations"] = {}
    job["spec"]["trainer"]["command"] = ["all_reduce_perf", "-b", "$(SIZE)", "-e", "$(SIZE)"]
    documents = cluster(4, 4), runtime("r", 0), job
    stripped = strip_scenario({"all.yaml": text_of(*documents)})
    assert simcore.run_scenario(texts=stripped).to_dict() == (document := scenario(*documents))
    assert document["jobs"][0]["replicas"][0]["transport"] == "tcp"
    assert "all_reduce 1 MiB" in str(document["jobs"][0]["traffic"])


def test_without_nvls_or_p2p_one_node_is_slower():
    def on_h100(flags):
        script = f"mpirun {flags} all_reduce_perf -b 8G -e 8G"
        job = bench(script, worker_env={"NVIDIA_IMEX_CHANNELS": "0"})
        (replica,) = scenario(job, pod="gb200-nvl72")["jobs"][0]["replicas"]
        return replica["sim_time_us"]

    usual, no_switch, no_links = map(
        on_h100, ("", "-x NCCL_NVLS_ENABLE=0", "-x NCCL_P2P_DISABLE=1")
    )
    assert usual < no_switch < no_links / 5


@pytest.mark.parametrize(
    ("program", "options", "runs"),
    [
        ("all_reduce", "", 41),
        ("all_reduce", "-G 3", 121),
        ("all_reduce", "-d all -o all -r -1", 41 * 12 * 6),
        ("all_gather", "--datatype=all -o all", 41 * 12),
        ("broadcast", "-d half -r -1", 41 * 8),
    ],
)
def test_nccl_tests_runs_each_size_as_often_as_its_options_say(program, options, runs):
    twice_us = outcome(bench(f"mpirun {program}_perf -w 0 -n 1"))[1]
    assert outcome(bench(f"mpirun {program}_perf {options}"))[1] == pytest.approx(
        twice_us / 2 * runs
    )


def test_a_job_that_needs_more_gpus_than_it_holds_fails():
    document = scenario(cluster(4), bench(f"mpirun -np 4 {BENCH} -g 4", workers=1))
    assert (document["valid"], document["jobs"][0]["phase"]) == (False, "Failed")
    assert "more processes than GPUs" in document["errors"][0]["message"]
