import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, progress_bar, say

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm


@click.command()
@click.argument("path", metavar="RESULT")
@options.reporting
@options.parallel
def replay(path: str, as_json: bool, comm: "Intracomm | None") -> None:
    """Run a result file again, and exit 1 if the answer has moved."""
    from simcore import api
    from simcore.results.diff import Difference, compare, figures_of, timings_of

    saved = api.load_result(path)
    with progress_bar() as progress:
        result = api.replay(saved, progress, comm)
    if result is None:
        return
    pairs = zip(saved.seeds, result.seeds, strict=True)
    found = [(compare(figures_of(old), timings_of(old), new), old, new) for old, new in pairs]
    difference, saved, result = next((seed for seed in found if seed[0]), found[0])
    if saved.model_version != result.model_version:
        say(
            f"{path} is of model version {saved.model_version}; this simcore has version "
            f"{result.model_version}, so a new run may differ.",
            error=as_json,
        )
    if as_json:
        print_json(
            {
                "identical": not difference,
                "seed": result.seed,
                "digest": result.digest,
                "saved_digest": saved.digest,
                "model_version": result.model_version,
                "saved_model_version": saved.model_version,
                **asdict(difference or Difference(None, {})),
            }
        )
    elif not difference:
        say(f"{path} replays exactly: digest {result.digest}.")
    else:
        say(f"{path} replays differently with seed {result.seed}.")
        if difference.first_moved:
            say(f"First to move: {difference.first_moved}.")
        for name, pair in difference.figures.items():
            say(f"  {name} is {pair['actual']}, not {pair['expected']}")
    if difference:
        sys.exit(1)
