"""What the name of a GPU says about it, as in `NVIDIA A100-SXM4-80GB` or `Tesla T4`."""

import re

PRESETS = {  # slowest first
    "A100": "a100-sxm",
    "MI300X": "mi300x",
    "H100": "h100-sxm",
    "H200": "h200-sxm",
    "B200": "b200-sxm",
    "B300": "b300-sxm",
    "GB200": "gb200-nvl72",
    "GB300": "gb300-nvl72",
}
_PCIE_3 = {"K80", "P4", "P40", "P100", "V100", "V100S", "T4"}
_PCIE_5 = {"MI300X", "H20", "H100", "H200", "H800", "GH200", "B200", "B300", "GB200", "GB300"}
_PRESET = re.compile(
    rf"(?:(?<![A-Z])|(?<=\dX))({'|'.join(PRESETS)})(?=SXM|PCIE|NVL|X\d|[^A-Z\d]|$)"
)
_OTHER = re.compile(r"(?<![A-Z])(?:MIG|GRID|GH200)(?![A-Z])")  # a slice of one, or another product


def _words(model: str) -> set[str]:
    return set(re.findall(r"SXM|PCIE|NVL(?![A-Z\d])|MI\d+X|[A-Z]+\d+(?:S(?!XM))?", model.upper()))


def family(model: str) -> str | None:
    """Its key in `PRESETS`, if it has one."""
    found = [] if _OTHER.search(model.upper()) else _PRESET.findall(model.upper())
    return next((name for name in PRESETS if name in found and f"G{name}" not in found), None)


def is_amd(model: str) -> bool:
    return bool(re.search(r"\b(?:AMD|INSTINCT|MI\d{2,3}[A-Z]?)\b", model.upper().replace("_", " ")))


def speed_order(model: str) -> int:
    """Sorts the slowest first; a model without a preset counts as slower than any with one."""
    return [None, *PRESETS].index(family(model))


def has_nvlink(model: str) -> bool:
    """Whether all GPUs of a node share NVLink. A card, `NVL` included, has a bridge at most."""
    words = _words(model)
    if "SXM" in words or rack_nodes(model) > 1:
        return True
    return family(model) is not None and not words & {"PCIE", "NVL"}


def rack_nodes(model: str) -> int:
    """The nodes that one NVLink domain usually has."""
    return 18 if family(model) in ("GB200", "GB300") else 1


def pcie_generation(model: str) -> int:
    words = _words(model)
    return 3 if words & _PCIE_3 else 5 if words & _PCIE_5 else 4
