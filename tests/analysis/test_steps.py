"""Published training steps and serving runs, where their tables are at hand."""

import pytest

from simcore.analysis.prediction.accuracy import summarise
from simcore.analysis.prediction.models import read_models
from simcore.analysis.prediction.predict import predict
from simcore.analysis.prediction.table import read_table
from simcore.workloads.llm.software import read_profiles
from support import ROOT

STEPS = ROOT.parent / "shared" / "data" / "steps"

pytestmark = pytest.mark.skipif(not STEPS.is_dir(), reason="the published runs are absent")


def errors_of(table, keep):
    rows = [row for row in read_table(STEPS / table)[0] if keep(row.cells)]
    found = list(predict(rows, read_models(STEPS / "models.json"), read_profiles(), 1))
    assert [one.errors for one in found if one.errors] == []
    return summarise(found, [one.figures for one in found])


def test_serving_has_the_errors_that_the_docs_state():
    page = (ROOT / "docs" / "accuracy.md").read_text("utf-8")
    stated = [
        "| {runs} | `{measure}` | {rows} | {median_pct:.1f} / {p90_pct:.1f} |".format(**each)
        for each in errors_of("inference.csv", lambda cells: cells["kind"] == "measured")
        if each["rows"] > 4
    ]
    assert [row in page for row in stated] == [True] * 3


def test_tuned_steps_on_up_to_64_gpus_are_close():
    def small(cells):
        known = cells["system"] != "h100-500w"
        return known and cells["kind"] == "tuned" and int(cells["gpus"]) <= 64

    dense, experts = errors_of("training.csv", small)
    assert (dense["median_pct"] < 4, dense["p90_pct"] < 12) == (True, True)
    assert (experts["median_pct"] < 10, experts["p90_pct"] < 30) == (True, True)
