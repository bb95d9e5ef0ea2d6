from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, print_table, progress_bar, say, warn

if TYPE_CHECKING:
    from simcore.analysis.prediction.predict import Prediction


@click.command()
@click.argument("table")
@click.option("--models", metavar="FILE", help="JSON: each model's name and its configuration.")
@click.option("--profiles", metavar="FILE", help="Software profiles, besides the bundled ones.")
@click.option(
    "--fit", "output", metavar="FILE", help="Fit the profiles to the rows, and save them."
)
@click.option(
    "--cross-validate", is_flag=True, help="Fit afresh without each pair of model and system."
)
@click.option("-n", "processes", type=click.IntRange(1), help="Processes.  [default: all cores]")
@options.force
@options.reporting
def predict(
    table: str,
    models: str | None,
    profiles: str | None,
    output: str | None,
    cross_validate: bool,
    processes: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """Simulate each training step or serving run of a CSV table.

    With measured times in the table it also gives the errors. It exits with 1 if no row ran.
    """
    from simcore.analysis.prediction import predict as prediction
    from simcore.analysis.prediction.accuracy import summarise
    from simcore.analysis.prediction.models import read_models
    from simcore.analysis.prediction.table import read_table
    from simcore.errors import warnings_json
    from simcore.io.markers import with_checksum
    from simcore.io.overwrite import Guard
    from simcore.machine import usable_cores
    from simcore.workloads.llm.software import profiles_text, read_profiles

    target = output and Guard("predict", force, (table, models, profiles)).file(output)
    rows, warnings = read_table(table)
    known = read_profiles(profiles)
    warn(warnings)
    predictions = []
    with progress_bar() as progress:
        for one in prediction.predict(
            rows, read_models(models), known, processes or usable_cores()
        ):
            predictions.append(one)
            progress(len(predictions) / len(rows), 0)
    errors = {"accuracy": summarise(predictions, [one.figures for one in predictions])}
    document: dict[str, Any] = warnings_json(warnings)
    if target or cross_validate:
        from simcore.analysis.prediction.fit import Fit
    if target:
        fit = Fit(predictions, known, fresh=False)
        fitted = fit.fitted()
        target.write(with_checksum("predict", profiles_text(fitted.profiles)).encode())
        errors["fitted"] = summarise(fit.predictions, fitted.figures)
        document["at_bound"] = fitted.at_bound
    if cross_validate:
        fit = Fit(predictions, known, fresh=True)
        errors["cross_validated"] = summarise(fit.predictions, fit.cross_validated())
    for one in predictions:
        for error in one.errors:
            say(f"error: {one.row.id}: {error.message} {error.remediation}", error=True)
        warn(f"{one.row.id}: {warning}" for warning in one.warnings)
    if as_json:
        print_json({"rows": [one.to_dict() for one in predictions], **errors, **document})
    else:
        _report([one for one in predictions if one.case], errors)
        if target:
            say(f"\nWrote {output}. At a bound: {', '.join(document['at_bound']) or 'nothing'}.")
    if not any(one.case for one in predictions):
        raise SystemExit(1)


def _report(predictions: list["Prediction"], errors: dict[str, list[dict[str, Any]]]) -> None:
    from simcore.analysis.prediction.predict import MEASURES, errors_pct

    def cell(one: "Prediction", key: str) -> str:
        error = errors_pct(one.figures, one.measured).get(key)
        text = f"{one.figures[key]:,.{3 if key == 'step_s' else 2}f}" if key in one.figures else ""
        return text if error is None else f"{text} ({error:+.0f} %)"

    keys = [key for key in MEASURES if any(key in one.figures for one in predictions)]
    if predictions:
        rows = [[one.row.id, *(cell(one, key) for key in keys)] for one in predictions]
        print_table(["id", *keys], rows, text_columns=1)
    titles = {"accuracy": "Error", "fitted": "Once fitted", "cross_validated": "Cross-validated"}
    for name, classes in errors.items():
        if classes:
            say()
            print_table(
                [titles[name], "of", "rows", "median", "P90", "worst"],
                [
                    [each["runs"], each["measure"], str(each["rows"])]
                    + [f"{each[f'{key}_pct']:.1f} %" for key in ("median", "p90", "max")]
                    for each in classes
                ],
                text_columns=2,
            )
