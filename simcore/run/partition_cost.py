"""How long `line` takes in several partitions, estimated from a sample of its participants.

Every window lasts as long as its slowest partition, and ends with an exchange of events. Where the
Program does not show that two partitions work at the same time, they are taken to work in turn.
"""

import math

import numpy as np

from simcore.model.arrays import Indices, Ints
from simcore.run.forecast import Forecast
from simcore.run.windows import partition_edges

# Measured by benchmarks/test_processes.py.
_EXCHANGE_S = 13e-6  # between two processes; it is taken to grow with log2 of their number
_LINE_COST, _CROSSING_COST = 1.15, 2  # over a line on one partition; the more if it crosses

_SAMPLES = 64
_WINDOWS_PER_STEP = 3  # data, its acknowledgement, and the start of the next step


def relative_time(forecast: Forecast, partitions: int) -> float:
    """The time on that many processes over the time on one."""
    model = _Model(forecast, partitions)
    program, total_s = model.program, model.alone_s.cumsum()
    if not len(total_s) or not total_s[-1]:
        return math.inf
    # The more work a participant has, the likelier it is drawn.
    drawn = total_s.searchsorted((np.arange(_SAMPLES) + 0.5) * total_s[-1] / _SAMPLES)
    ratio = np.mean([model.shared_s(index) / model.alone_s[index] for index in drawn.tolist()])
    ends = forecast.compiled.ops if model.drifts else len(program.durations_ps)
    return float(ratio * total_s[-1] + ends * model.exchange_s) / forecast.iteration_s


class _Model:
    def __init__(self, forecast: Forecast, partitions: int) -> None:
        compiled = forecast.compiled
        self.program = program = compiled.program
        self.pace_ps = float(compiled.hardware.pace_ps)
        self.exchange_s = _EXCHANGE_S * math.log2(partitions)
        self.partition_of = np.repeat(
            np.arange(partitions), np.diff(partition_edges(program, partitions))
        )
        self.drifts = bool(program.jitters.any())  # so that ranks of one program fall out of step

        steps, schedules = program.steps, program.schedules
        shares = np.append(0.0, program.entries["share"]).cumsum()
        by_step = shares[steps["first_entry"] + steps["sends"]] - shares[steps["first_entry"]]
        totals = (np.append(0.0, column).cumsum() for column in (by_step, steps["sends"]))
        share, sends = (t[schedules["end_step"]] - t[schedules["first_step"]] for t in totals)
        lines_per_byte = (
            share / schedules["parts"] / program.classes["line_bytes"][schedules["cls"]]
        )
        schedule = program.participants["schedule"]
        self.lines = program.participants["bytes"] * lines_per_byte[schedule]
        line_s, transfer_s = forecast.work_s(0, 0, 1), forecast.work_s(0, 1, 0)
        self.alone_s = self.lines * line_s + sends[schedule] * transfer_s
        sending_ps = self.lines.sum() * self.pace_ps / np.count_nonzero(program.processes["ops"])
        self.duty = min((sending_ps + 1) / (compiled.iteration_ps + 1), 1)  # of a rank's sender

    def shared_s(self, index: int) -> float:
        """What a participant adds to the run: its part of the work, and of the windows."""
        program, participant = self.program, self.program.participants[index]
        schedule, position = program.schedules[participant["schedule"]], participant["position"]
        processes = program.participants["process"][index - position :][: schedule["size"]]
        members = self.partition_of[processes]
        steps = program.steps[schedule["first_step"] : schedule["end_step"]]
        sends = program.entries[_ranges(steps["first_entry"], steps["sends"])]
        crosses = members[(position + sends["peer_offset"]) % len(members)] != members[position]
        crossing = np.average(crosses, weights=sends["share"] + 1.0)

        ranks, width = self._at_once(participant["process"], members)
        if program.classes["remote_cls"][schedule["cls"]] >= 0:
            width = 1  # the NICs have partitions of their own
        sending_ps = self.lines[index] * self.pace_ps
        windows = sending_ps / program.lookahead_ps + _WINDOWS_PER_STEP * len(steps)
        work_s = self.alone_s[index] * (_LINE_COST + _CROSSING_COST * crossing)
        return float(work_s / width + windows / ranks * self.exchange_s)

    def _at_once(self, process: int, members: Ints) -> tuple[float, float]:
        """How many ranks, and how many partitions, are at work during one of its exchanges."""
        specs = self.program.processes
        same = (specs["first_duration"] == specs["first_duration"][process]) & (specs["ops"] > 0)
        alike = self.partition_of[same]
        ranks, width = float(len(alike)), _width(alike)
        if self.drifts:
            ranks *= self.duty
            # Groups then come and go at random, and the fullest partition has more than its share.
            groups = ranks / len(members) / width
            excess = math.sqrt(groups * (1 - self.duty)) * 0.8 * math.log(width)
            width *= groups / (groups + excess)
        return max(ranks, len(members)), max(width, _width(members))


def _width(partitions: Ints) -> float:
    """How many times as fast as one partition these are, with equal work for each item."""
    return len(partitions) / int(np.bincount(partitions).max())


def _ranges(first: Ints, count: Indices) -> Ints:
    """`count` consecutive numbers from each of `first`, end to end."""
    return np.asarray(np.repeat(first - count.cumsum() + count, count) + np.arange(count.sum()))
