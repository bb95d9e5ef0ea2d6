"""Writes PyTorch profiles, by acting out what a host and its CUDA streams would do.

Times are microseconds. A call takes no time unless it blocks, so replays have closed forms.
"""

import json
from collections import defaultdict

from simcore.model.operations import OpType

EPOCH_US = 1_700_000_000_000_000
COMPUTE, SIDE, NCCL = 7, 9, 20
MAIN, AUTOGRAD, LOADER = 100, 101, 102
TITLES = {"allreduce": "all_reduce", "_allgather_base": "_all_gather_base"}


class Recorder:
    """`layout` is "new" (details on the kernel), "old" (shapes only) or "bare" (neither)."""

    def __init__(self, rank=0, ranks=2, *, layout="new", sync_events=False, queue=None):
        self.rank, self.ranks, self.layout, self.sync_events = rank, ranks, layout, sync_events
        self.job = {"backend": "nccl", "rank": rank, "world_size": ranks}
        self.events, self.thread, self.queue = [], MAIN, queue
        self.now = self.step_start = self.steps = self.correlation = self.clock_error = 0
        self.free_at, self.ends = defaultdict(int), []

    def emit(self, cat, name, ts, dur, tid=None, **args):
        ts += EPOCH_US + self.clock_error
        pid, tid = (1234, self.thread) if tid is None else (0, tid)
        event = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur}
        self.events.append(event | {"args": args})

    def think(self, us):
        self.now += us

    def step(self):
        self.steps += 1
        name = f"ProfilerStep#{self.steps}"
        self.emit("user_annotation", name, self.step_start, self.now - self.step_start)
        self.step_start = self.now

    def call(self, name, until=0, **sync):
        self.correlation += 1
        start, self.now = self.now, max(self.now, until)
        self.emit("cuda_runtime", name, start, self.now - start, correlation=self.correlation)
        if sync and self.sync_events:
            self.emit("cuda_sync", "Sync", start, 0, 0, correlation=self.correlation, **sync)

    def run(self, cat, name, us, stream, **args):
        start = max(self.now, self.free_at[stream])
        self.free_at[stream] = start + us
        self.ends.append(start + us)
        self.emit(cat, name, start, us, stream, stream=stream, correlation=self.correlation, **args)

    def kernel(self, us, stream=COMPUTE, name="gemm", **args):
        full = self.queue and len(self.ends) >= self.queue
        self.call("cudaLaunchKernel", sorted(self.ends)[-self.queue] if full else 0)
        self.run("kernel", name, us, stream, **args)

    def copy(self, us, name, stream=COMPUTE, call="cudaMemcpyAsync", blocks=False):
        self.correlation += 1
        self.run("gpu_memcpy", name, us, stream)
        self.correlation -= 1
        self.call(call, self.free_at[stream] * blocks)

    def record(self, stream):
        self.call("cudaEventRecord")
        cause = {"wait_on_stream": stream, "wait_on_cuda_event_record_corr_id": self.correlation}
        return self.free_at[stream], cause

    def wait(self, event, stream=COMPUTE):
        self.call("cudaStreamWaitEvent", stream=stream, **event[1])
        self.free_at[stream] = max(self.free_at[stream], event[0])

    def sync_stream(self, stream=COMPUTE):
        self.call("cudaStreamSynchronize", self.free_at[stream], stream=stream)

    def sync_event(self, event):
        self.call("cudaEventSynchronize", event[0], stream=-1, **event[1])

    def sync_device(self):
        self.call("cudaDeviceSynchronize", max(self.free_at.values()), stream=-1)

    def request(self, name, elements, *, members=None, group="0", title=None, **stated):
        """The host's operators for one call into a process group; they last 1 µs."""
        members = list(range(self.ranks)) if members is None else members
        details = {
            "Collective name": name,
            "In msg nelems": elements,
            "Out msg nelems": elements,
            "Group size": len(members),
            "dtype": "Float",
            "In split size": "[]",
            "Process Group Name": group,
            "Process Group Ranks": str(members),
        } | stated
        details = details if self.layout == "new" else {}
        shapes = {"Input Dims": [[elements]], "Input type": ["float"]}
        self.emit("cpu_op", "record_param_comms", self.now, 1, **details)
        title = f"nccl:{title or TITLES.get(name, name)}"
        self.emit("user_annotation", title, self.now, 1, **(shapes if self.layout == "old" else {}))
        return details

    def collective(self, us, name="allreduce", elements=2**20, stream=NCCL, on=COMPUTE, **stated):
        """Takes the host 1 µs after the launch. Returns the event that `wait` takes."""
        details = self.request(name, elements, **stated)
        if stream != on:
            self.wait(self.record(on), stream)
        self.kernel(us, stream, "ncclDevKernel_Generic(ncclDevComm*)", **details)
        done = self.record(stream)
        self.think(1)
        return done

    def document(self):
        return {"schemaVersion": 1, "distributedInfo": self.job, "traceEvents": self.events}


def write_profiles(folder, program, ranks=2, **options):
    """Run `program(recorder)` on each rank, and save the profiles in the folder."""
    folder.mkdir(exist_ok=True)
    for rank in range(ranks):
        program(recorder := Recorder(rank, ranks, **options))
        (folder / f"rank{rank}.json").write_text(json.dumps(recorder.document()))
    return folder


def communication(workload, rank=0):
    """Type, size and the group's members or the peer, for each operation."""
    own, found = workload.per_rank[rank], []
    for op in own.graph.ops[own.graph.ops["type"] >= OpType.SEND]:
        partner = int(own.partners[op["partner"]])
        among = partner if op["type"] <= OpType.RECEIVE else workload.groups[partner].tolist()
        found.append((OpType(op["type"]).label, int(op["bytes"]), among))
    return found


def warned(workload, text):
    return any(text in warning for warning in workload.warnings)
