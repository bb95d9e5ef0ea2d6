"""Puts the service together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from simcore import __version__
from simcore.protocol import Errors
from simcore.service.context import Service
from simcore.service.routes import (
    accounts,
    errors,
    llm,
    monitoring,
    pods,
    results,
    runs,
    session,
    workloads,
)
from simcore.service.routes.auth import AuthMiddleware, error_response
from simcore.service.routes.request_validation import reject_ambiguous
from simcore.service.store.store import Store
from simcore.service.web import routes as pages

# A `model` alone would be listed under the media type of the route's own answer, such as HTML.
_ERRORS = {"application/json": {"schema": {"$ref": "#/components/schemas/Errors"}}}
_FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"content": _ERRORS, "description": "Refused. With 429, Retry-After says for how long."},
    "5XX": {"content": _ERRORS, "description": "Failed, switched off, or out of space."},
}
_DEFINING: dict[int | str, dict[str, Any]] = {401: {"model": Errors}}  # what `_ERRORS` refers to


def make_app(store: Store) -> FastAPI:
    service = Service(store)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        workloads.bundled()  # so that no request waits for it
        service.dispatcher.start()
        yield
        await run_in_threadpool(service.dispatcher.stop)
        await run_in_threadpool(service.flush_counts)

    app = FastAPI(
        title="simcore",
        version=__version__,
        description="Pods, workloads, runs and results of a simulator of GPU scale-up fabrics.",
        docs_url=None,  # those pages load scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        default_response_class=errors.AsciiJsonResponse,
        exception_handlers={HTTPException: error_response, RequestValidationError: error_response},
        generate_unique_id_function=lambda route: route.name,
        responses=_FAILURES,
        lifespan=lifespan,
    )
    app.state.service = service
    validated = [Depends(reject_ambiguous)]
    # This only documents the key: `AuthMiddleware` checks it.
    keyed = [Security(HTTPBearer(auto_error=False, scheme_name="key")), *validated]
    for module in (pods, workloads, llm, runs, results, accounts, session, monitoring):
        app.include_router(module.router, prefix="/v1", dependencies=keyed)
    app.include_router(
        session.open_router, prefix="/v1", dependencies=validated, responses=_DEFINING
    )
    app.include_router(monitoring.root_router)
    app.include_router(pages.router)
    app.add_middleware(AuthMiddleware, service=service)
    return app
