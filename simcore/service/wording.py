"""Messages name options as `simrun` spells them. A request spells them otherwise."""

import re
from dataclasses import asdict
from typing import Any

from simcore.errors import Violation

_AS_IS = ("until", "element-bytes", "replicate", "phase", "tp", "pp", "dp", "ep", "cp", "seq-len")
_IN_A_REQUEST = {name: f"`{name.replace('-', '_')}`" for name in _AS_IS} | {
    "mapping linear": 'the mapping "linear"',
    "mapping FILE": "a list of GPUs",
    "no-host-pace": "`host_pace=false`",
    "pod": "`pod_id`",
    "gpu": "pod",
    "workload": "`workload_id`",
}
_OPTION = re.compile(rf"(?<!\S)--({'|'.join(_IN_A_REQUEST)})(?![\w-])")


def reworded(text: str) -> str:
    return _OPTION.sub(lambda option: _IN_A_REQUEST[option[1]], text)


def problem(violation: Violation) -> dict[str, Any]:
    """As the API gives it."""
    texts = {key: reworded(getattr(violation, key)) for key in ("message", "remediation")}
    return asdict(violation) | texts
