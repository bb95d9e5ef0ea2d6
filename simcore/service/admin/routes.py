"""Joins the operator's measures to a service, and serves them."""

import time
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest

from simcore.protocol import Dashboard
from simcore.service.admin import kill_switch
from simcore.service.admin.dashboard import dashboard
from simcore.service.admin.metrics import Metrics
from simcore.service.admin.recorder import Recorder
from simcore.service.http_errors import HttpError
from simcore.service.routes.calls import Caller
from simcore.service.store.store import flags

if TYPE_CHECKING:
    from simcore.service.routes.app import Service

router = APIRouter(tags=["administration"])
root_router = APIRouter(include_in_schema=False)  # for machines, and no part of API v1

_STALLED_S = 60


class Operations:
    def __init__(self, service: "Service") -> None:
        self.metrics = Metrics(service)
        self.recorder = Recorder(service.store, self.metrics.count_end)
        service.observers += self.recorder.observe, self.metrics.observe
        watch = partial(kill_switch.watch, service.store)
        service.dispatcher.chores += self.recorder.flush, watch, self.metrics.measure_store

    def catch_up(self) -> None:
        """Figures a minute old are better than none, as on a full disk."""
        with suppress(sa.exc.SQLAlchemyError):
            self.recorder.flush()


@router.get("/operator/dashboard")
def read_dashboard(call: Caller) -> Dashboard:
    """The whole service against its targets."""
    call.service.operations.catch_up()
    with call.store.db.read() as db:
        return dashboard(db)


@root_router.get("/metrics")
def read_metrics(call: Caller) -> Response:
    call.service.operations.catch_up()
    text = generate_latest(call.service.operations.metrics.registry)
    return Response(text, media_type="text/plain; version=0.0.4; charset=utf-8")


@root_router.api_route("/health/live", methods=["GET", "HEAD"])
async def live() -> dict[str, str]:
    return {"status": "ok"}


@root_router.api_route("/health/ready", methods=["GET", "HEAD"])
def ready(request: Request) -> dict[str, str]:
    """Also with runs switched off or a full disk, since results can still be read."""
    service: Service = request.app.state.service
    try:
        with service.store.db.read() as db:
            flags(db)
    except sa.exc.SQLAlchemyError:
        raise _unready("The database does not answer.") from None
    if time.monotonic() > service.dispatcher.polled_s + _STALLED_S:
        raise _unready("The queue is stalled.")
    return {"status": "ok"}


def _unready(message: str) -> HttpError:
    return HttpError(503, "UNAVAILABLE", message, "See the service's log.", retry_after_s=5)
