"""Jobs of up to 131,072 GPUs: no narrow index, no lower limit, and nothing for each pair."""

import json
import tracemalloc

import numpy as np
import pytest

import simcore
from simcore.compile.domain_layout import DomainLayouts
from simcore.compile.network import Network
from simcore.limits import MAX_RANKS
from simcore.model.fold import Fold
from simcore.results.rank_timings import Timeline
from simcore.results.statistics import completions
from simcore.run.simulation import Simulation
from support import collective, compute, send, workload
from support.kineto_files import Recorder


def pods(gpus):
    return simcore.load_pod("h100-sxm", {"scale_out.pods": gpus // 8})


def test_a_send_is_timed_between_its_own_ranks_past_16_bits():
    work = workload(send(2**15, 1, 4), send(2**16 + 2, 0, 4))
    spans = [
        np.full((1, len(rank.graph.ops), 2), (index, 10**6 + index))
        for index, rank in enumerate(work.per_rank)
    ]
    timeline = Timeline(spans, np.zeros((1, work.ranks), np.int64), np.empty(0))
    (durations_ps,) = completions(work.matching, timeline).tolist()
    assert sorted(durations_ps) == [10**6 - 2**16 - 2, 10**6 + 1 - 2**15]


def test_pods_whose_numbers_agree_in_16_bits_are_different_pods():
    network = Network.of(simcore.load_pod("h100-sxm", {"scale_out.pods": 2}))
    far = network._replace(domain=np.array([0, 2**16]))
    layouts = DomainLayouts.of(Fold(workload(send(0, 1, 4))), far, runtime=False)
    assert layouts.crosses.tolist() == [True]


@pytest.mark.parametrize("kind", ["all_reduce", "broadcast", "gather"])
def test_the_memory_of_a_run_grows_about_as_its_gpus_do(kind, tmp_path):
    def peak_bytes(gpus):
        tracemalloc.start()
        try:
            result = simcore.simulate(pods(gpus), workload(collective(kind, 4)))
            result.save(tmp_path / "run.h5")
            assert simcore.load_result(tmp_path / "run.h5").digest == result.digest
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak_bytes(16)  # imports
    assert peak_bytes(2048) < 5.5 * peak_bytes(512)  # a tree between pods grows 8 steps from 6


def test_the_last_gpu_of_the_largest_job_compiles_and_one_more_pod_is_refused():
    work = workload(compute(1), send(0, MAX_RANKS - 1, 4))
    program = Simulation(pods(MAX_RANKS), work).compiled.program
    assert (program.first_nic, len(program.processes)) == (MAX_RANKS, 2 * MAX_RANKS)
    (violation,) = simcore.validate(pods(MAX_RANKS + 8))
    assert violation.remediation == "Set scale_out.pods to 16384."


@pytest.mark.parametrize("dp", [128, 1024])
def test_llama_405b_is_generated_for_the_largest_jobs(simrun, dp):
    options = "--model llama3-405b --gpu h100-sxm --tp 8 --pp 16 --microbatches 16 --json"
    done = simrun("workload", "llm", *options.split(), "--dp", dp, "-o", "job.yaml")
    assert json.loads(done.out)["ranks"] == 128 * dp


def test_one_profile_with_a_cut_list_of_members_stands_for_the_largest_job(tmp_path):
    host = Recorder(0, MAX_RANKS)
    host.collective(5, **{"Process Group Ranks": f"[0, 1, 2, ..., {MAX_RANKS - 1}]"})
    (tmp_path / "rank0.json").write_text(json.dumps(host.document()))
    (everyone,) = simcore.load_workload(tmp_path, replicate=True).groups
    assert everyone.tolist() == list(range(MAX_RANKS))
