"""Bundled workloads."""

from pathlib import Path

from simcore.model.errors import InputError

_WORKLOADS = Path(__file__).parent / "workloads"


def workload_names() -> list[str]:
    """The names of the bundled workloads, sorted."""
    return sorted(file.stem for file in _WORKLOADS.glob("*.yaml"))


def workload_path(name: str) -> Path:
    """The file of a bundled workload. Raises `InputError` if there is none of that name."""
    if name not in (names := workload_names()):
        raise InputError(
            f"No bundled workload is named {name!r}.", f"Use one of {', '.join(names)}."
        )
    return _WORKLOADS / f"{name}.yaml"
