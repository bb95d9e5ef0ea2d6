"""The models that a table's rows may name."""

from os import PathLike

from simcore import presets
from simcore.bindings.huggingface import parse_config, read_config
from simcore.errors import InputError, SimcoreError
from simcore.io.documents import Document, read_document
from simcore.model.transformer import Transformer


def read_models(path: str | PathLike[str] | None) -> dict[str, Transformer | SimcoreError]:
    """The bundled ones and a file's, by names in lower case. A bad one fails only its rows."""
    models: dict[str, Transformer | SimcoreError] = {
        name: read_config(presets.model_path(name)) for name in presets.model_names()
    }
    configs = {} if path is None else read_document(path).data
    if not isinstance(configs, dict) or not all(isinstance(one, dict) for one in configs.values()):
        raise InputError(
            f"{path} is no list of models by name.",
            'Put each config.json under a name, as in {"my-model": {"model_type": "llama", ...}}.',
        )
    if len({str(name).lower() for name in configs}) < len(configs):
        raise InputError(f"{path}: two models' names differ only in letter case.", "Rename one.")
    for name, config in configs.items():
        try:
            models[str(name).lower()] = parse_config(Document(config, f"{path}: {name}"), str(name))
        except SimcoreError as error:
            models[str(name).lower()] = error
    return models
