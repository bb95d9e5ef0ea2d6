"""What a run gives back: its figures, which can be saved."""

from os import PathLike

from simcore.results.figures import RunFigures


class Result(RunFigures):
    """One run: its inputs, its timings, and the figures that follow from them."""

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write an HDF5 file, whole or not at all. Only a result is replaced, unless `force`."""
        from simcore.io.overwrite import Guard
        from simcore.results.result_file import write_result

        write_result(self, Guard("Result.save", force).file(path))
