"""The state that all requests to one service share."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import sqlalchemy as sa
from starlette.requests import Request

from simcore.service.admin import kill_switch
from simcore.service.admin.metrics import Metrics
from simcore.service.admin.recorder import Recorder
from simcore.service.rate_limits import KeylessRates, TenantRates
from simcore.service.store.store import Store
from simcore.service.workers.dispatcher import Dispatcher
from simcore.service.workers.tasks import Tasks

Observer = Callable[[Request, int, float], None]  # with the response's status and seconds


class Service:
    def __init__(self, store: Store) -> None:
        self.store, self.dispatcher, self.tasks = store, Dispatcher(store), Tasks(store)
        self.rates = TenantRates(store.settings.requests_per_s)
        self.keyless = KeylessRates(store.settings.keyless_requests_per_s)
        self.uploading: Counter[str] = Counter()  # bytes, by tenant
        self.metrics = Metrics(store, self.dispatcher)
        self.recorder = Recorder(store, self.metrics.count_end)
        self.observers: list[Observer] = [self.recorder.observe, self.metrics.observe]
        watch = partial(kill_switch.watch, store)
        self.dispatcher.chores += self.recorder.flush, watch, self.metrics.measure_store

    def flush_counts(self) -> None:
        """Ignores a failure, as on a full disk: figures a minute old are better than none."""
        with suppress(sa.exc.SQLAlchemyError):
            self.recorder.flush()
