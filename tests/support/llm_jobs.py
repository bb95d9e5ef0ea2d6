"""Generated workloads for tests."""

from collections import Counter
from dataclasses import replace

import simcore
from simcore import presets
from simcore.bindings.huggingface import parse_config, read_config
from simcore.io.documents import Document, parse_document
from simcore.model.operations import OpType
from simcore.workloads.llm.generate import generate
from simcore.workloads.llm.options import Options
from simcore.workloads.llm.software import Profile
from support import pod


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


def generated(shape, gpu="h100-sxm", *, bare=False, **options):
    """With `bare` software each kernel has its own pace, and nothing else takes time."""
    profiles = [Profile(framework="bare", releases=["1"], serves=on) for on in (False, True)]
    pod = simcore.load_pod(gpu)
    return generate(shape, pod, Options(**options), profiles=profiles if bare else None)


def loaded(shape, gpu="h100-sxm", **options):
    return simcore.load_workload(parse_document(generated(shape, gpu, **options).text, "x").data)


def traffic(workload, rank=0):
    """Bytes of one rank's communication, by name."""
    total = Counter()
    for row in workload.per_rank[rank].graph.ops:
        if row["type"] >= OpType.SEND:
            total[workload.names[row["name"]]] += int(row["bytes"])
    return total


def simulated(workload, **options):
    on = pod(max(workload.ranks, 2), gpu="h100", hbm=3350, **options)
    return simcore.simulate(on, workload, mapping="linear")


def free(workload):
    """On a fabric that takes next to no time."""
    return simulated(workload, lanes=4, switches=4096, latency=0.001)
