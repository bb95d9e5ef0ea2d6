"""The operator's dashboard, Prometheus metrics and health probes."""

import time

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from prometheus_client import generate_latest

from simcore.protocol import Dashboard
from simcore.service.admin.dashboard import dashboard
from simcore.service.context import Service
from simcore.service.http_errors import HttpError
from simcore.service.routes.calls import Caller
from simcore.service.store.store import flags

router = APIRouter(tags=["administration"])
root_router = APIRouter(include_in_schema=False)  # for machines, and no part of API v1

_STALLED_S = 60


@router.get("/operator/dashboard")
def read_dashboard(call: Caller) -> Dashboard:
    """The whole service against its targets."""
    call.service.flush_counts()
    with call.store.db.read() as db:
        return dashboard(db)


@root_router.get("/metrics")
def read_metrics(call: Caller) -> Response:
    call.service.flush_counts()
    text = generate_latest(call.service.metrics.registry)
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
