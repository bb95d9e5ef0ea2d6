"""Ways to serve a model on some GPUs, and what each gives its users."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import NamedTuple

from simcore import api
from simcore.analysis.planning.candidates import front_of
from simcore.analysis.planning.serving_estimates import Pool, Pools
from simcore.analysis.planning.space import Space
from simcore.analysis.prediction.closed_loop import closed_loop_us
from simcore.errors import InputError
from simcore.workloads.llm.memory import memory_bytes
from simcore.workloads.llm.options import Options

_DEEPEST = 16  # pipeline
_PREFILLS = 3
_SHARES = 8  # into which the GPUs are cut, for prefill and decode apart
_OF_LAYOUT = ("dp", "micro_batch", "microbatches", "new_tokens", "ep_overlap")


class Service(NamedTuple):
    """What is asked of serving. Without `output_len` it is one phase alone."""

    output_len: int | None = None
    disaggregate: bool | None = None
    max_ttft_us: float | None = None
    max_tpot_us: float | None = None


class Figures(NamedTuple):
    tokens_per_sec: float
    user_tokens_per_sec: float
    ttft_us: float | None
    tpot_us: float | None
    keeps_up: bool = True  # whether prefill brings as many requests as decoding ends

    def meet(self, service: Service) -> bool:
        pairs = (self.ttft_us, service.max_ttft_us), (self.tpot_us, service.max_tpot_us)
        return self.keeps_up and all((time or 0) <= most for time, most in pairs if most)


@dataclass(frozen=True, eq=False)
class Deployment:
    main: Pool  # which decodes, unless the phase is prefill
    prefill: Pool | None = None  # of one request on each replica
    output_len: int | None = None
    send_us: float | None = None  # of a request's cache, where prefill has GPUs of its own

    def figures(self, batch: int) -> Figures:
        job, step_us = self.main.job, self.main.pass_us(batch)
        replicas, clients = job.degrees.dp, batch * job.microbatches
        if not job.decoding:
            rate = job.seq_len * 1e6 / step_us
            return Figures(replicas * clients * rate, rate, step_us, None)
        first_us = self.prefill.pass_us(1) if self.prefill else None
        if not (self.prefill and first_us and self.output_len):
            rate = job.tokens * batch * 1e6 / (step_us * job.decode_steps)
            return Figures(rate, 1e6 / step_us, first_us, step_us)
        later = self.output_len - 1
        if self.send_us is None:
            first_us, step_us = closed_loop_us(first_us, step_us, clients, later, job.pace)
            requests = replicas * clients * 1e6 / (first_us + later * step_us)
            return Figures(requests * self.output_len, 1e6 / step_us, first_us, step_us)
        requests, senders = replicas * clients * 1e6 / (later * step_us), self.prefill.job.degrees
        most = min(senders.dp / max(first_us / senders.pp, self.send_us), replicas / self.send_us)
        first_us += job.pace["front_end_us"] + self.send_us
        keeps_up = requests <= most * 1e6
        return Figures(requests * self.output_len, 1e6 / step_us, first_us, step_us, keeps_up)


def deployments(pools: Pools, service: Service, mode: str) -> Iterator[Deployment]:
    space = pools.space
    if not service.disaggregate:
        for main in _pools(pools, space, service):
            with_prefill = main.job.decoding and (service.output_len or service.max_ttft_us)
            prefill = pools.of(_prefilling(main.options, space)) if with_prefill else None
            yield Deployment(main, prefill, service.output_len)
    if not service.output_len or service.disaggregate is False:
        return
    send_us = cache(lambda *how: _send_us(space, mode, *how))
    for gpus in _shares(space):
        given = {key: value for key, value in space.given.items() if key not in _OF_LAYOUT}
        rest = replace(space, gpus=space.gpus - gpus, given=given | {"phase": "prefill"})
        prefills = _best_prefills(pools, rest, service)
        for main, prefill in product(_pools(pools, replace(space, gpus=gpus), service), prefills):
            senders = prefill.job.degrees.gpus // prefill.job.degrees.dp
            job = replace(main.job, seq_len=prefill.job.seq_len, microbatches=1)
            size = memory_bytes(job, 0)["KV cache"]
            time_us = send_us(senders, job.degrees.tp * job.degrees.pp, size)
            yield Deployment(main, prefill, service.output_len, time_us)


def _pools(pools: Pools, space: Space, service: Service) -> Iterator[Pool]:
    """Those that fit. A cache holds the prompt and, in the mean, half of the answer."""
    for split in space.splits:
        if split.pp <= space.given.get("pp", _DEEPEST):
            seq_len = (split.seq_len or 0) + (service.output_len or 0) // 2
            try:
                pool = pools.of(replace(split, seq_len=seq_len))
            except InputError:  # a fixed option that this layout cannot have
                continue
            if pool.largest_batch >= space.given.get("micro_batch", 1):
                yield pool


def _prefilling(options: Options, space: Space) -> Options:
    one = replace(options, phase="prefill", seq_len=space.base.seq_len, microbatches=1)
    return replace(one, new_tokens=Options.new_tokens, ep_overlap=None)


def _shares(space: Space) -> list[int]:
    """The GPUs that may decode: whole nodes, where there are several."""
    unit = space.pod.node.gpu_count if space.gpus >= 2 * space.pod.node.gpu_count else 1
    units = space.gpus // unit
    cuts = {unit * round(units * part / _SHARES) for part in range(1, _SHARES)}
    cuts |= {1 << power for power in range(space.gpus.bit_length()) if unit <= 1 << power}
    return sorted(gpus for gpus in cuts if space.gpus <= gpus * _SHARES < space.gpus * _SHARES)


def _best_prefills(pools: Pools, space: Space, service: Service) -> list[Pool]:
    """That which takes the most requests; under a limit, a few that are ever quicker."""
    alone = replace(space, given={**space.given, "microbatches": 1})
    front = front_of(
        ((pool.options.pp * pool.job.degrees.dp / pool.pass_us(1), 1 / pool.pass_us(1)), pool)
        for pool in _pools(pools, alone, Service())
    )
    if not (most_us := service.max_ttft_us):
        return front[:1]
    quick = [pool for pool in front if pool.pass_us(1) + pool.job.pace["front_end_us"] <= most_us]
    return quick[:_PREFILLS] or front[-1:]


def _send_us(space: Space, mode: str, senders: int, receivers: int, size: int) -> float:
    """From the last replica that prefills to the first that decodes, each GPU of it `size`."""
    pairs = max(senders, receivers)
    send = {"type": "send", "bytes": size * receivers // pairs, "after": []}
    ops = [send | {"src": receivers + at % senders, "dst": at % receivers} for at in range(pairs)]
    workload = api.load_workload({"name": "cache", "ranks": receivers + senders, "ops": ops})
    gpus = [*range(receivers), *range(space.gpus - senders, space.gpus)]
    return api.simulate(space.pod, workload, mode=mode, mapping=gpus).sim_time_us
