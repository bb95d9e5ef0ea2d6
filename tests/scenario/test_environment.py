"""A container's variables, and what nccl-tests' options do to a job."""

import pytest

import simcore
from simcore.bindings.stripping import strip_scenario
from support.scenario_files import cluster, manifest, pod_spec, scenario, text_of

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
    assert outcome(bench(f"mpirun {BENCH}")) != plain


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
    ("mpiexec -genv NCCL_NET Socket", None, None, "tcp"),
    ("mpirun", None, {"NCCL_IB_DISABLE": "1"}, "tcp"),
    ("mpirun -x NCCL_IB_DISABLE=0", None, {"NCCL_IB_DISABLE": "1"}, "infiniband"),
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
