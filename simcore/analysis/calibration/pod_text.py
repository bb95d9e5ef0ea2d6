"""A calibrated pod as a YAML file."""

import io
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap

from simcore.analysis.calibration.calibrate import Calibrated

_FITTED = {"runtime", "calibration"}


def pod_text(calibrated: Calibrated) -> str:
    stated = calibrated.pod.to_dict(defaults=False)
    hardware = {key: value for key, value in stated.items() if key not in _FITTED}
    return _dump({"name": calibrated.pod.name} | hardware) + fitted_text(calibrated)


def fitted_text(calibrated: Calibrated) -> str:
    """The `runtime` and `calibration` blocks."""
    blocks = {key: value for key, value in calibrated.pod.to_dict().items() if key in _FITTED}
    runtime = blocks["runtime"] = CommentedMap(blocks["runtime"])
    for name in runtime:
        if note := calibrated.fit.note(name):
            runtime.yaml_add_eol_comment(note, name, column=26)
    record = blocks["calibration"] or {"range": []}  # runs between pods make none
    rows = record["range"] = list(map(CommentedMap, record["range"]))
    for row in rows:
        row.fa.set_flow_style()
        if row["algorithm"] == "auto":
            del row["algorithm"]
    return _dump(blocks)


def _dump(data: dict[str, Any]) -> str:
    yaml, text = YAML(), io.StringIO()
    yaml.width = 120
    yaml.indent(sequence=4, offset=2)
    yaml.dump(data, text)
    return text.getvalue()
