"""From what each logical process did to what each real rank did."""

import numpy as np

from simcore.compile.compiler import Compiled
from simcore.engine.timings import TRAFFIC
from simcore.model.arrays import Ints
from simcore.model.pod import Pod
from simcore.results.rank_timings import Timeline
from simcore.results.recording import Recording, traffic_matrix
from simcore.run.deadlock import refuse_deadlock
from simcore.run.windows import Outcome, too_many_iterations


def collect(
    compiled: Compiled,
    outcome: Outcome,
    gpus: Ints,
    pod: Pod,
    until_ps: int | None,
) -> tuple[Timeline, Recording]:
    """Empties the outcome. Refuses a run that ended in a deadlock, or short of its time."""
    fold, program, (by_process, idle, links) = compiled.fold, compiled.program, outcome
    timings = [by_process[process] for process in compiled.process_of.tolist()]
    nics = np.zeros((program.real_processes or len(program.processes)) - pod.gpu_total, TRAFFIC)
    traffic = [nic.traffic for nic in by_process[program.first_nic :]]
    nics[compiled.nics] = np.array(traffic, TRAFFIC)[:, None]
    by_process.clear()
    for rank in timings:
        if until_ps and len(rank.iteration_end_ps) == program.iterations and not rank.unfinished:
            raise too_many_iterations(program.iterations, int(rank.iteration_end_ps[-1]))
    refuse_deadlock(fold.whole, [timings[orbit] for orbit in fold.orbit.tolist()], idle=idle)
    records = [rank.record for rank in timings]
    timeline = Timeline.of(timings)
    end_ps = until_ps or int(timeline.iteration_end_ps.max())
    finished = (timeline.iteration_end_ps >= 0).sum(axis=0)
    behind = finished == finished.min()
    for job, ranks in zip(fold.workload.jobs, fold.workload.job_ranks, strict=True):
        behind[ranks] = finished[ranks] == finished[ranks].min()
        for rank in ranks.tolist():
            records[rank].path["start"] = min(job.start_ps, records[rank].path_ps)
    matrix = traffic_matrix(records, fold, gpus, pod.gpu_total)
    recording = Recording.of(records, behind, nics, fold, matrix, end_ps)
    if links:
        from simcore.results.link_recording import LinkRecording  # only a fabric needs it

        assert compiled.wiring
        noted = LinkRecording.of(links, program, pod, compiled.wiring, end_ps)
        recording = recording._replace(links=noted, nic_traffic=noted.nic_traffic())
    return timeline.of_ranks(fold.orbit), recording
