"""Fits the bundled software profiles afresh, and writes them to simcore/presets/software.yaml.

./dev python benchmarks/fit_software.py MODELS TABLE...

For a table of training it also prints each GPU's `sustained`, to be put in its part's file before
serving is fitted. The fit leans on a simulation with the present values, so repeat it until those
stay.
"""

import sys

from simcore import presets
from simcore.analysis.prediction.accuracy import summarise
from simcore.analysis.prediction.fit import Fit
from simcore.analysis.prediction.models import read_models
from simcore.analysis.prediction.predict import predict
from simcore.analysis.prediction.table import read_table
from simcore.machine import usable_cores
from simcore.workloads.llm.software import profiles_text, read_profiles

HEAD = "# Fitted by benchmarks/fit_software.py. docs/accuracy.md has the data and the errors.\n"


def main(models, *tables):
    profiles = {profile.name: profile for profile in read_profiles()}
    for table in tables:
        known, (rows, _) = list(profiles.values()), read_table(table)
        predictions = list(predict(rows, read_models(models), known, usable_cores()))
        fit = Fit(predictions, known, fresh=True)
        fitted = fit.fitted()
        profiles |= {profile.name: profile for profile in fitted.profiles}
        print(table, *summarise(fit.predictions, fitted.figures), sep="\n")
        print("sustained:", fitted.sustained, "\nat a bound:", fitted.at_bound)
    presets.PROFILES.write_text(HEAD + profiles_text(list(profiles.values())))


if __name__ == "__main__":
    main(*sys.argv[1:])
