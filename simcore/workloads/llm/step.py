"""One iteration of a job: each stage's passes, the sends between them, and data parallelism."""

from collections.abc import Iterator
from functools import cache

from simcore.model.pipeline import passes
from simcore.workloads.llm.costs import BYTES, CAST_BYTES, CASTS, moving
from simcore.workloads.llm.job import LlmJob
from simcore.workloads.llm.layers import Layers, Unit
from simcore.workloads.llm.stages import recomputed, shard, stage_units, units, weights
from simcore.workloads.llm.work import Work
from simcore.workloads.llm.yaml_writer import Block, Item, Op, block, bytes_of, op, wait

# Adam reads a gradient twice, reads and writes its three 32-bit values, and writes the weight.
_UPDATE_BYTES = 2 * BYTES + 2 * 12 + BYTES
_FORWARD, _BACKWARD, _TIED = 0, 1, 2  # tags


def optimiser_work(job: LlmJob, updated: float, held: float) -> Work:
    """On a GPU that updates so many of the weights that it holds."""
    work = moving(_UPDATE_BYTES * updated)
    if job.options.precision in CASTS:
        work |= moving(CAST_BYTES * held, CASTS[job.options.precision])
    return work | Work(overhead=(("step_us", 1),))


class Step:
    def __init__(self, job: LlmJob) -> None:
        self.job, self.degrees, self.layers = job, job.degrees, Layers(job)
        self._forward, self._backward = cache(self.layers.forward), cache(self.layers.backward)
        self._pass = cache(self._make_pass)

    def items(self) -> tuple[list[Item], list[Block]]:
        """Those of the file, and all that each stage does."""
        job, (_, pp, *_) = self.job, self.degrees
        passes_of = self._training if job.training else self._inference
        stages = [block(passes_of(stage), ranks=self._ranks(stage)) for stage in range(pp)]
        items: list[Item] = [*stages] if pp > 1 else [*stages[0].items]
        if not job.training:
            return items, stages
        # Summed over one kind of group after another, which keeps alike ranks so.
        for group in ("tensor", "data", "pipeline"):
            if self.degrees.size(group) > 1:
                norm = op("gradient norm", "all_reduce", bytes=4, groups=self.degrees.groups(group))
                if group == "data" and self.degrees.stage_stride < self.degrees.stage_gpus:
                    items += [Block((norm,), ranks=stage.ranks) for stage in stages]
                else:
                    items.append(norm)
        updates = [self._update(stage) for stage in range(pp)]
        for update, stage in zip(updates, stages, strict=True):
            items.append(update | {"ranks": stage.ranks} if pp > 1 else update)
        return items, [Block(both) for both in zip(stages, updates, strict=True)]

    def _update(self, stage: int) -> Op:
        job = self.job
        held = weights(job, stage_units(job, stage))
        updated = shard(job.degrees, held) if job.options.zero else sum(held)
        return self.layers.compute("optimiser", optimiser_work(job, updated, sum(held)))

    def _ranks(self, stage: int) -> str:
        size = self.degrees.stage_stride
        firsts = range(stage * size, self.degrees.gpus, size * self.degrees.pp)
        ranges = [f"{first}-{first + size - 1}" for first in firsts]
        return ranges[0] if len(ranges) == 1 else f"[{', '.join(ranges)}]"

    def _training(self, stage: int) -> Iterator[Item]:
        """ZeRO gathers weights, and sums gradients, in every pass or in the first and the last."""
        job, (tp, pp, *_) = self.job, self.degrees
        summing = self._among("gradients", "all_reduce", stage_units(job, stage))
        zero, replicated = job.options.zero or 0, bool(summing)
        order = passes(pp, job.options.interleave, job.microbatches, stage)
        for backward, chunk, microbatch in order:
            first, last = microbatch == 0, microbatch == job.microbatches - 1
            gathers = zero == 3 or (zero > 0 and first and not backward)
            sums = backward and (last or zero >= 2)
            yield self._pass(chunk, backward, gathers and replicated, sums and replicated)
        if replicated:
            yield wait(summing)
        if job.model.tied and pp > 1 and stage in (0, pp - 1):
            size = BYTES * -(-job.model.vocabulary // tp) * job.model.hidden
            shift = self.degrees.shift(stage, pp - 1 - stage)
            yield op("tied embedding", "send", shift=shift, bytes=size, tag=_TIED, background=True)
            yield op("tied embedding", "receive", shift=shift, bytes=size, tag=_TIED)

    def _inference(self, stage: int) -> Iterator[Item]:
        """In decoding, the last stage hands each new token back to the first."""
        job, pp = self.job, self.degrees.pp
        forward = self._pass(stage, False, False, False)
        loops = job.decoding and pp > 1
        size, shift = 4 * job.micro_batch, self.degrees.shift(pp - 1, 0)
        back = op("new token", "send", shift=shift, bytes=size, tag=_BACKWARD, background=True)
        arrives = op("new token", "receive", shift=-shift, bytes=size, tag=_BACKWARD)
        count = job.microbatches * (job.options.new_tokens if job.decoding else 1)
        if loops and stage == 0:
            yield Block((forward,), job.microbatches)
            if count > job.microbatches:
                yield Block((arrives, forward), count - job.microbatches)
            yield Block((arrives,), job.microbatches)
        else:
            yield Block((forward, back) if loops and stage == pp - 1 else (forward,), count)

    def _make_pass(self, chunk: int, backward: bool, gathers: bool, sums: bool) -> Block:
        """Weights are gathered one bucket ahead; gradients are summed behind, as buckets fill."""
        job = self.job
        held = units(job, chunk)[:: -1 if backward else 1]
        buckets = self._buckets(held) if gathers or sums else [held]
        fetches = [
            self._among("weights", "all_gather", bucket) if gathers else [] for bucket in buckets
        ]
        summing = "reduce_scatter" if job.options.zero else "all_reduce"
        receive, send = self._handover(chunk, backward=backward)
        items: list[Item] = [*fetches[0], *receive]
        again = reversed(recomputed(job, chunk))
        for bucket, fetched, ahead in zip(buckets, fetches, [*fetches[1:], []], strict=True):
            if fetched:
                items.append(wait(fetched))
            items += ahead
            for unit in bucket:
                items.append(self._backward(unit, next(again)) if backward else self._forward(unit))
            summed = self._among("gradients", summing, bucket) if sums else []
            items += [*summed, *self._slowing([*fetched, *summed])]
        name = "backward" if backward else "forward"
        if gathers:
            name += "_gathering"
        if sums:
            name += "_summing"
        return block([*items, *send], name=name)

    def _slowing(self, collectives: list[Op]) -> list[Op]:
        """What they take from the compute beside them."""
        if not (size := bytes_of(collectives)):
            return []
        return [self.layers.compute("slowed by traffic", moving(size, "data_overlap"))]

    def _handover(self, chunk: int, *, backward: bool) -> tuple[list[Op], list[Op]]:
        """The receive before a pass and the send after it. Plain 1F1B waits for its sends."""
        job, way = self.job, -1 if backward else 1
        name, tag = ("activation gradients", _BACKWARD) if backward else ("activations", _FORWARD)
        before, after = (self.degrees.shift(chunk, chunk + step) for step in (-way, way))
        size = self.layers.costs.held_bytes
        overlapped = job.options.interleave > 1 or not job.training
        receive = op(name, "receive", shift=before, bytes=size, tag=tag)
        send = op(name, "send", shift=after, bytes=size, tag=tag, background=overlapped)
        chunks = range(len(job.chunks))
        return [receive] if chunk - way in chunks else [], [send] if chunk + way in chunks else []

    def _buckets(self, held: list[Unit]) -> list[list[Unit]]:
        """A bucket closes after the unit that fills it. ZeRO 3 takes the units one by one."""
        least = 0 if self.job.options.zero == 3 else self.job.options.bucket_bytes
        buckets: list[list[Unit]] = [[]]
        for unit in held:
            if buckets[-1] and BYTES * sum(weights(self.job, buckets[-1])) >= least:
                buckets.append([])
            buckets[-1].append(unit)
        return buckets

    def _among(self, what: str, kind: str, held: list[Unit]) -> list[Op]:
        """A collective on the weights of these units, for each group that holds the same ones."""
        return [
            op(
                what if group == "data" else f"expert {what}",
                kind,
                bytes=BYTES * count,
                groups=self.degrees.groups(group),
                stream=what,
                background=True,
            )
            for group, count in weights(self.job, held)._asdict().items()
            if count and self.degrees.size(group) > 1
        ]
