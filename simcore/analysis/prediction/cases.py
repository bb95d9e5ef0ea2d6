"""What a row asks for: a pod, a software profile, and the jobs whose times give its figures."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, get_args

from simcore import api
from simcore.analysis.prediction.table import Row
from simcore.errors import CodedWarning, InputError, ValidationError
from simcore.model.kernels import Precision
from simcore.model.pod import Pod, with_fields
from simcore.model.transformer import Transformer
from simcore.workloads.llm.job import resolve_job
from simcore.workloads.llm.options import Options
from simcore.workloads.llm.software import Dispatcher, Profile, find_profile

BATCHINGS = ("static", "closed_loop", "decode_only")

_RACK_SHARE = 64  # of a larger domain, where a job of several is a multiple of that


class Case(NamedTuple):
    model: Transformer
    pod: Pod
    profile: Profile
    # Each time is a weighted sum of jobs' times: the step, or a prefill and a step of decoding.
    times: list[list[tuple[float, Options]]]
    batching: str | None  # None in training
    clients: float  # of one replica
    output_len: int
    warnings: list[CodedWarning]


def as_column(name: str, value: object) -> str:
    """An option as a table spells it, for `spelling_options`."""
    if name == "whole_experts":
        return "etp 1"
    column = {"interleave": "vpp", "release": "version"}.get(name, name)
    return column if value is None else f"{column} {1 if value is True else value}"


def case_of(row: Row, model: Transformer, profiles: Sequence[Profile]) -> Case:
    """Raises `SimcoreError`."""
    batching = (row.word("batching", *BATCHINGS) or "static") if row.serving else None
    profile, warnings = _profile(row, profiles, static=batching == "static")
    options = Options(
        framework=profile.framework,
        release=profile.releases[0],
        precision=_of(row, "precision", Precision) or "bf16",
        tp=row.whole("tp") or 1,
        pp=row.whole("pp") or 1,
        ep=row.whole("ep") or 1,
        gpus=row.whole("gpus"),
    )
    if batching is None:
        pod = _pod(row, options.gpus or 1)
        step = _step(_training(row, options, model, profile), model, pod, profiles)
        return Case(model, pod, profile, [step], None, 0, 0, warnings)

    replicas, batch, output_len = (
        row.whole(k) or 1 for k in ("attention_dp", "batch", "output_len")
    )
    gpus = options.tp * options.pp * replicas
    options = replace(
        options,
        dp=replicas,
        gpus=options.gpus or gpus,
        kv_precision=_of(row, "kv_precision", Precision),
    )
    if model.experts:
        options = replace(options, etp=max(options.tp * replicas // options.ep, 1))
        if options.precision == "fp8":  # as mixtures are published
            options = replace(options, expert_precision="fp8_block")
    input_len, each = row.whole("input_len") or 1, -(-batch // replicas)
    microbatches = -(-each // (micro_batch := -(-each // options.pp)))
    options = replace(options, micro_batch=micro_batch, microbatches=microbatches)
    prefill = replace(options, phase="prefill", seq_len=input_len)
    if batching != "static":
        prefill = replace(prefill, micro_batch=1, microbatches=1)
    decode = replace(options, phase="decode", seq_len=input_len + output_len // 2)
    one_step = [(1.0, replace(decode, new_tokens=2)), (-1.0, replace(decode, new_tokens=1))]
    times = [[(1.0, prefill)] * (batching != "decode_only"), one_step]
    return Case(
        model, _pod(row, gpus), profile, times, batching, batch / replicas, output_len, warnings
    )


def _profile(
    row: Row, profiles: Sequence[Profile], *, static: bool
) -> tuple[Profile, list[CodedWarning]]:
    """Those fitted to static batches are of old releases, whose numbers servers' images reuse."""
    framework, release = row.word("framework"), row.word("version")
    newest, _ = find_profile(profiles, framework, None, serving=row.serving)
    own = [each for each in profiles if each.framework == newest.framework]
    alike = [each for each in own if each.static == static]
    if static and framework and alike and not release:
        text = f"It names no release, so it takes {alike[-1].name}, fitted to static batches."
        return alike[-1], [CodedWarning("RELEASE_ASSUMED", text, profile=alike[-1].name)]
    named = any(release in each.releases for each in own)
    open_to = own if static or named else alike or own
    return find_profile(open_to, framework, release, serving=row.serving)


def _of(row: Row, column: str, words: Any) -> Any:
    return row.word(column, *get_args(words))


def _training(row: Row, options: Options, model: Transformer, profile: Profile) -> Options:
    options = replace(
        options,
        seq_len=row.whole("seq_len"),
        global_batch=row.whole("global_batch"),
        micro_batch=row.whole("micro_batch"),
        interleave=(row.whole("vpp") or 1) if options.pp > 1 else 1,
        cp=row.whole("cp") or 1,
        dp=row.whole("dp"),
        zero=row.whole("zero", 0),
        sequence_parallel=row.flag("sequence_parallel"),
        tp_overlap=row.flag("tp_overlap"),
        recompute=(row.word("recompute") or "").removesuffix(".0") or False,
        unfused_attention=row.word("attention", "fused", "unfused") == "unfused",
        mtp_layers=row.whole("mtp_layers", 0) or 0,
        cuda_graphs=row.word("cuda_graphs"),
    )
    if model.experts:
        options = replace(options, etp=row.whole("etp") or _spanning(options, profile))
    if options.ep > 1:
        options = replace(
            options,
            dispatcher=_of(row, "dispatcher", Dispatcher),
            ep_overlap=row.flag("ep_overlap"),
        )
        capped = re.fullmatch(r"capacity[ \d.,]*", row.word("routing") or "")
        if capped or row.word("routing", "balanced", "capacity", "dropless") == "balanced":
            options = replace(options, imbalance=0)
    return options


def _spanning(options: Options, profile: Profile) -> int | None:
    """The `etp` of expert groups that dp alone is too small for."""
    dp = (options.gpus or 1) // (options.tp * options.cp * options.pp)
    if dp % options.ep == 0:
        return None
    split = options.cp * dp % options.ep == 0 and not profile.habits.whole_experts
    return options.tp if split else 1


def _step(
    options: Options, model: Transformer, pod: Pod, profiles: Sequence[Profile]
) -> list[tuple[float, Options]]:
    """Once the pipeline is full, each round of microbatches adds the same. Two runs show what."""
    count, few = resolve_job(model, pod, options, profiles).microbatches, max(options.pp, 2)
    if count <= 3 * few:
        return [(1.0, options)]
    rounds = count / few - 1
    short, long = (replace(options, global_batch=None, microbatches=n) for n in (few, 2 * few))
    return [(rounds, long), (1 - rounds, short)]


def _pod(row: Row, gpus: int) -> Pod:
    """As many domains of the system as the job needs."""
    pod = api.load_pod(row.cells["system"])
    if violations := api.validate(pod):
        raise ValidationError(violations)
    domain = pod.nodes * pod.node.gpu_count
    if gpus <= domain:
        return pod
    if pod.scale_out is None:
        raise InputError(
            f"{pod.name} has {domain} GPUs and no network, and the job needs {gpus}.",
            "Give it `scale_out`, or use fewer GPUs.",
        )
    if _RACK_SHARE < domain < 2 * _RACK_SHARE and gpus % domain and not gpus % _RACK_SHARE:
        domain = _RACK_SHARE
    changes = {
        "nodes": -(-domain // pod.node.gpu_count),
        "scale_out.pods": -(-gpus // domain),
        "scale_out.nics": row.whole("nics_per_node"),
        "scale_out.nic_gbps": row.number("nic_gbps"),
    }
    return with_fields(pod, {key: value for key, value in changes.items() if value}, row.place)
