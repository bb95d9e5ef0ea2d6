"""Fits the bundled software profiles afresh, and rewrites their file.

./dev python benchmarks/fit_software.py MODELS TABLE

A table of training also sets each GPU's `sustained`, so fit serving after it. The fit leans on a
simulation with the present values: repeat it until those stay.
"""

import re
import sys

from simcore.analysis.prediction.accuracy import summarise
from simcore.analysis.prediction.fit import Fit
from simcore.analysis.prediction.models import read_models
from simcore.analysis.prediction.predict import predict
from simcore.analysis.prediction.table import read_table
from simcore.machine import usable_cores
from simcore.model.gpu import FOLDER
from simcore.workloads.llm.software import BUNDLED, profiles_text, read_profiles

HEAD = "# Fitted by benchmarks/fit_software.py. docs/accuracy.md has the data and the errors.\n"
HEIRS = {"h100": ["h200"]}  # no step was measured on these


def main(models, table):
    known, (rows, _) = read_profiles(), read_table(table)
    fit = Fit(list(predict(rows, read_models(models), known, usable_cores())), known, fresh=True)
    fitted = fit.fitted()
    profiles = {profile.name: profile for profile in (*known, *fitted.profiles)}
    BUNDLED.write_text(HEAD + profiles_text(list(profiles.values())))
    for gpu, share in fitted.sustained.items():
        for path in (FOLDER / f"{name}.yaml" for name in (gpu, *HEIRS.get(gpu, ()))):
            path.write_text(re.sub(r"sustained: [\d.]+", f"sustained: {share}", path.read_text()))
    print(*summarise(fit.predictions, fitted.figures), sep="\n")
    print("sustained:", fitted.sustained, "\nat a bound:", fitted.at_bound)


if __name__ == "__main__":
    main(*sys.argv[1:])
