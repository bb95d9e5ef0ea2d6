"""Generated workloads for tests, and published training runs to hold them against."""

from dataclasses import replace
from typing import NamedTuple

import simcore
from simcore import presets
from simcore.bindings.huggingface import parse_config, read_config
from simcore.io.documents import Document, parse_document
from simcore.workloads.llm.generate import generate
from simcore.workloads.llm.options import Options


def model(name, **changes):
    return replace(read_config(presets.model_path(name)), **changes)


def cut(name, layers):
    """A bundled model with a slice of its layers."""
    return model(name, layers=model(name).layers[layers])


def configured(model_type, **keys):
    """A model with its type's defaults, as a multimodal configuration leaves them."""
    return parse_config(Document({"text_config": {"model_type": model_type} | keys}), model_type)


def gpt(layers, hidden, heads, vocabulary=51200):
    """A model like GPT-3, of another size."""
    sizes = {"n_layer": layers, "n_embd": hidden, "n_head": heads, "vocab_size": vocabulary}
    return parse_config(Document({"model_type": "gpt2", "n_positions": 2048} | sizes), "gpt3-175b")


def generated(shape, gpu="h100-sxm", **options):
    return generate(shape, simcore.load_pod(gpu), Options(**options))


def loaded(shape, gpu="h100-sxm", **options):
    return simcore.load_workload(parse_document(generated(shape, gpu, **options).text, "x").data)


class Published(NamedTuple):
    name: str
    gpu: str
    shape: object
    options: dict
    step_s: float

    def simulated_s(self):
        workload = loaded(self.shape, self.gpu, **self.options)
        return simcore.simulate(simcore.load_pod(self.gpu), workload).sim_time_us / 1e6


def _mpt(size, gpu, seq_len, micro_batch, microbatches, recompute, tokens_per_s):
    shape = {7: (32, 4096, 32), 13: (40, 5120, 40), 30: (48, 7168, 56)}[size]
    options = {"seq_len": seq_len, "micro_batch": micro_batch, "microbatches": microbatches}
    return Published(
        f"MPT {size}B, FSDP, {seq_len:,} tokens" + ", recomputed" * recompute,
        gpu,
        gpt(*shape, vocabulary=50368),
        options | {"zero": 3, "recompute": recompute},
        8 * seq_len * micro_batch * microbatches / tokens_per_s,
    )


def _megatron(label, step_s, **options):
    options |= {"tp": 8, "micro_batch": 4, "microbatches": 1}
    return Published(f"GPT 22B, tp 8, {label}", "a100-sxm", gpt(48, 6144, 64), options, step_s)


PUBLISHED = [
    # NVIDIA, with NeMo 24.09: llama3.1/README_8b.md of github.com/NVIDIA/dgxc-benchmarking 24.11.1.
    Published(
        "Llama 3 8B, cp 2", "h100-sxm", model("llama3-8b"), {"cp": 2, "global_batch": 128}, 12.91
    ),
    # MosaicML: scripts/train/benchmarking/README.md of github.com/mosaicml/llm-foundry. These are
    # all its runs of 7B or more on 8 GPUs of 80 GB, in 16 bits, with 2,048 or 8,192 tokens.
    _mpt(7, "a100-sxm", 2048, 6, 2, False, 37130),
    _mpt(7, "a100-sxm", 8192, 8, 2, True, 25655),
    _mpt(13, "a100-sxm", 2048, 2, 3, False, 18097),
    _mpt(13, "a100-sxm", 8192, 5, 3, True, 14362),
    _mpt(30, "a100-sxm", 2048, 3, 21, True, 7330),
    _mpt(30, "a100-sxm", 8192, 1, 21, True, 4594),
    _mpt(7, "h100-sxm", 2048, 6, 1, False, 85144),
    _mpt(7, "h100-sxm", 8192, 8, 2, True, 55481),
    _mpt(13, "h100-sxm", 2048, 2, 1, False, 38336),
    _mpt(30, "h100-sxm", 2048, 3, 21, True, 16022),
    _mpt(30, "h100-sxm", 8192, 1, 21, True, 11072),
    # Korthikanti et al., 2022 (arXiv 2205.05198), table 5, by way of the Calculon project.
    _megatron("recomputed", 1.42, recompute=True, sequence_parallel=False),
    _megatron("sequence-parallel", 1.10),
]
