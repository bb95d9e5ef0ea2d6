"""Reads the shape of a model from a Hugging Face `config.json`."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from simcore.bindings.huggingface.attention import read_attentions
from simcore.bindings.huggingface.config import Config
from simcore.bindings.huggingface.identify import identify
from simcore.bindings.huggingface.mlp import read_experts, read_mlps
from simcore.bindings.huggingface.small_parts import with_small_parts
from simcore.errors import CodedWarning, option
from simcore.io.documents import Document, read_document
from simcore.model.transformer import Layer, Transformer

MOST_LAYERS = 1024


def read_config(path: str | PathLike[str]) -> Transformer:
    """From the file, or from the folder that holds it. Raises `InputError`."""
    path = Path(path, "config.json") if Path(path).is_dir() else Path(path)
    return parse_config(read_document(path), _name(path))


def parse_config(document: Document, name: str) -> Transformer:
    """From a configuration that is already read. Raises `InputError`."""
    config, warnings = identify(document)
    count = config.count("num_hidden_layers", most=MOST_LAYERS)
    attentions, experts = read_attentions(config, count), read_experts(config)
    mlps = read_mlps(config, attentions, mixture=bool(experts.total))
    model = Transformer(
        name=name or config.family.name,
        layers=tuple(Layer(each, *mlp) for each, mlp in zip(attentions, mlps, strict=True)),
        hidden=config.count("hidden_size"),
        vocabulary=config.count("vocab_size"),
        context=config.count("max_position_embeddings", default=2048),
        gated=config.family.gated,
        tied=config.flag("tie_word_embeddings"),
        experts=experts.total,
        experts_per_token=experts.per_token,
        expert_width=experts.width,
        expert_rank=experts.rank,
        warnings=(*warnings, *_ignored(config)),
    )
    return with_small_parts(model, config)


def _name(path: Path) -> str:
    """That of the file, of its folder or, in Hugging Face's cache, of `models--org--name`."""
    cached = [part for part in path.absolute().parts if part.startswith("models--")]
    if cached:
        return cached[-1].rpartition("--")[2]
    return path.parent.resolve().name if path.stem == "config" else path.stem


def _ignored(config: Config) -> Iterator[CodedWarning]:
    if config.inside or any(map(config.get, ("vision_config", "audio_config", "embd_layer"))):
        yield CodedWarning(
            "MODEL_MULTIMODAL", "Only the language model of this multimodal one is used."
        )
    if config.get("quantization_config"):
        text = f"The model's quantisation is ignored: {option('precision')} gives the formats."
        yield CodedWarning("MODEL_QUANTISED", text)
