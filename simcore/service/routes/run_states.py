"""Refuses what a run's state does not allow."""

from simcore.protocol import ENDED
from simcore.service.http_errors import HttpError
from simcore.service.store.database import Row, moment, now


def refuse_expired(run: Row) -> None:
    if run.expires and run.expires < now():
        message = f"This run's artifacts expired on {moment(run.expires):%Y-%m-%d}."
        raise HttpError(410, "EXPIRED", message, "Submit it again: the result will be the same.")


def refuse_unended(run: Row) -> Row:
    if run.status not in ENDED:
        fix = "Wait for it to end, or cancel it."
        raise HttpError(409, "NOT_ENDED", f"The run is {run.status}.", fix)
    return run
