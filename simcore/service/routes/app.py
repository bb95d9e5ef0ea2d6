"""Puts the service together."""

from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from simcore import __version__
from simcore.protocol import Errors
from simcore.service.admin import routes as operations
from simcore.service.routes import accounts, errors, llm, pods, results, runs, session, workloads
from simcore.service.routes.auth import AuthMiddleware, Rates, error_response
from simcore.service.routes.keyless import KeylessRates
from simcore.service.routes.request_validation import reject_ambiguous
from simcore.service.store.store import Store
from simcore.service.web import routes as pages
from simcore.service.workers.dispatcher import Dispatcher
from simcore.service.workers.tasks import Tasks

Observer = Callable[[Request, int, float], None]  # with its answer's status and seconds

# A `model` alone would be listed under the media type of the route's own answer, such as HTML.
_ERRORS = {"application/json": {"schema": {"$ref": "#/components/schemas/Errors"}}}
_FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"content": _ERRORS, "description": "Refused. With 429, Retry-After says for how long."},
    "5XX": {"content": _ERRORS, "description": "Failed, switched off, or out of space."},
}
_DEFINING: dict[int | str, dict[str, Any]] = {401: {"model": Errors}}  # what `_ERRORS` refers to


class Service:
    def __init__(self, store: Store) -> None:
        self.store, self.dispatcher, self.tasks = store, Dispatcher(store), Tasks(store)
        self.observers: list[Observer] = []
        self.rates, self.keyless = Rates(), KeylessRates(store.settings.keyless_requests_per_s)
        self.uploading: Counter[str] = Counter()  # bytes, by tenant
        self.operations = operations.Operations(self)


def make_app(store: Store) -> FastAPI:
    service = Service(store)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        workloads.bundled()  # so that no request waits for it
        service.dispatcher.start()
        yield
        await run_in_threadpool(service.dispatcher.stop)
        await run_in_threadpool(service.operations.catch_up)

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
    documented = [
        Security(HTTPBearer(auto_error=False, scheme_name="key"))
    ]  # `AuthMiddleware` checks it
    validated = [Depends(reject_ambiguous)]
    for module in (pods, workloads, llm, runs, results, accounts, session):
        app.include_router(module.router, prefix="/v1", dependencies=documented + validated)
    app.include_router(
        session.open_router, prefix="/v1", dependencies=validated, responses=_DEFINING
    )
    app.include_router(operations.router, prefix="/v1", dependencies=documented + validated)
    app.include_router(operations.root_router)
    app.include_router(pages.router)
    app.add_middleware(AuthMiddleware, service=service)
    return app
