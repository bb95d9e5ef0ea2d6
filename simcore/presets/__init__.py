"""Bundled pods, workloads and shapes of models."""

from pathlib import Path

from simcore.errors import InputError

_FOLDER = Path(__file__).parent


def pod_names() -> list[str]:
    """The names of the bundled pods: real systems first, then the UALink class by size."""

    def order(name: str) -> tuple[int, str]:
        return int(name.split("-")[1]) if name.startswith("ualink") else 0, name

    return sorted(_names("pod"), key=order)


def workload_names() -> list[str]:
    """The names of the bundled workloads, sorted."""
    return sorted(_names("workload"))


def model_names() -> list[str]:
    """The names of the bundled models, by family and size."""
    return sorted(_names("model"), key=lambda name: (name.split("-")[0], len(name)))


def pod_path(name: str) -> Path:
    """The file of a bundled pod. Raises `InputError` if there is none of that name."""
    return _path("pod", name.lower(), pod_names())


def workload_path(name: str) -> Path:
    """The file of a bundled workload. Raises `InputError` if there is none of that name."""
    return _path("workload", name, workload_names())


def model_path(name: str) -> Path:
    """The file of a bundled model. Raises `InputError` if there is none of that name."""
    return _path("model", name, model_names())


def _names(kind: str) -> list[str]:
    return [file.stem for file in (_FOLDER / f"{kind}s").glob("*.yaml")]


def _path(kind: str, name: str, names: list[str]) -> Path:
    if name not in names:
        raise InputError(f"No bundled {kind} is named {name!r}.", f"Use one of {', '.join(names)}.")
    return _FOLDER / f"{kind}s" / f"{name}.yaml"


def file_beside(folder: Path, name: str) -> Path | None:
    """The file that a document in `folder` means by a name; None if it means a preset."""
    path = folder / name
    return path if path.exists() or {".", "/"} & set(name) else None
