"""The errors of predictions, for each class of run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from simcore.analysis.prediction.predict import Prediction, errors_pct


def kind_of(prediction: Prediction) -> str:
    return prediction.row.word("kind") or "measured"


def summarise(
    predictions: Sequence[Prediction], figures: Sequence[Mapping[str, float]]
) -> list[dict[str, Any]]:
    """`runs`, `measure`, `rows`, and the absolute errors `median_pct`, `p90_pct` and `max_pct`."""
    errors: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for prediction, predicted in zip(predictions, figures, strict=True):
        for measure, error in errors_pct(predicted, prediction.measured).items():
            errors[_class_of(prediction), measure].append(abs(error))
    names = "median_pct", "p90_pct", "max_pct"
    return [
        {"runs": runs, "measure": measure, "rows": len(values)}
        | dict(zip(names, np.percentile(values, (50, 90, 100)).tolist(), strict=True))
        for (runs, measure), values in sorted(errors.items())
    ]


def _class_of(prediction: Prediction) -> str:
    case, kind = prediction.case, kind_of(prediction)
    assert case
    if case.batching:
        return f"{case.batching}, {kind}"
    if not case.model.experts:
        return f"dense, {kind}"
    return f"experts, {'tuned and superseded' if kind in ('tuned', 'superseded') else kind}"
