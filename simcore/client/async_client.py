"""The asynchronous client, and the methods for runs and their results."""

import math
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, Self, Unpack

from simcore.client import files
from simcore.client.access import ClientSettings, StrPath
from simcore.client.connection import Connection
from simcore.client.errors import ServiceError, failure
from simcore.client.requests import RunOptions, UnreadableManifest, at, id_of, run_request
from simcore.client.resource_methods import ResourceMethods
from simcore.client.transports import AsyncTransport, BlockingTransport
from simcore.io.overwrite import Guard, Output
from simcore.protocol import (
    Artifact,
    Design,
    Event,
    Log,
    Page,
    Problem,
    Run,
    StudyPoint,
    Validation,
    WorkloadInfo,
)

_RUNS = "/runs"
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PREFIX = re.compile(r"[0-9a-f][0-9a-f-]{3,35}")
_FIRST_POLL_S, _LONGEST_POLL_S = 0.1, 1
_CANDIDATES = 5


def _is_slow(request: dict[str, Any]) -> bool:
    """Whether the service reads its inputs before it answers."""
    return bool(request.keys() & {"manifests", "plan", "study", "resume_id"})


class AsyncClient(ResourceMethods):
    """For asyncio. `url` and `key` default to SIMCORE_URL and SIMCORE_API_KEY."""

    _transport: type[AsyncTransport | BlockingTransport] = AsyncTransport

    def __init__(
        self, url: str | None = None, key: str | None = None, **settings: Unpack[ClientSettings]
    ) -> None:
        self._api = Connection(self._transport, url, key, settings)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._api.transport.close()

    async def submit(
        self,
        pod: str | Design | None = None,
        workload: str | WorkloadInfo | None = None,
        *,
        idempotency_key: str | None = None,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Queue a run, a scenario, a plan or a study.

        `manifests` are files or folders, or texts or objects by name; only what the scenario reads
        of them is sent. `plan` has a `model` and the options of `simcore.plan`, for the pod.
        `study` is a study file or its content; the local files that it names are sent too.
        `resume` is a study that has ended, whose points are not run again.
        However often the request has to be sent, it makes one run; give `idempotency_key` for that
        to hold across restarts of your program.
        """
        async with self._request(pod, workload, options, idempotency_key) as data:
            return await self._api.create(
                Run, _RUNS, idempotency_key, data=data, slow=_is_slow(data)
            )

    @asynccontextmanager
    async def _request(
        self,
        pod: str | Design | None,
        workload: str | WorkloadInfo | None,
        options: RunOptions,
        key: str | None = None,
    ) -> AsyncIterator[dict[str, Any]]:
        """A study's local workloads are on the service meanwhile. The run gets its own copies."""
        blocking, given = self._api.transport.run_blocking, dict(options)
        uploads: dict[StrPath, WorkloadInfo] = {}
        try:
            if (plan := options.get("plan"), study := options.get("study")) != (None, None):
                from simcore.client.named_files import NamedFiles

                named = await blocking(lambda: NamedFiles(plan, study))
                for job, name, path in named.workloads:
                    if path not in uploads:
                        own_key = key and f"{key[:190]}-{len(uploads)}"
                        source = await blocking(partial(files.of_workload, path))
                        uploads[path] = await self.upload_workload(source, idempotency_key=own_key)
                    job[name] = uploads[path].id
                given |= {"plan": named.plan, "study": named.study, "files": named.files or None}
            yield await blocking(lambda: run_request(pod, workload, given))
        finally:
            for upload in uploads.values():
                with suppress(ServiceError):
                    await self.delete_workload(upload)

    async def validate_run(
        self,
        pod: str | Design | None = None,
        workload: str | WorkloadInfo | None = None,
        **options: Unpack[RunOptions],
    ) -> Validation:
        """Make the checks of `submit`, and submit nothing."""
        try:
            async with self._request(pod, workload, options) as data:
                path = f"{_RUNS}/validate"
                return await self._api.ask(Validation, "POST", path, data=data, slow=True)
        except UnreadableManifest as error:
            return Validation(valid=False, errors=[Problem(**vars(v)) for v in error.violations])

    async def get_run(self, run: str | Run) -> Run:
        return await self._api.ask(Run, "GET", at(_RUNS, run))

    def runs(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        name: str | None = None,
        search: str | None = None,
    ) -> AsyncIterator[Run]:
        """The newest first. `search` is part of the name, in any case."""
        return self._api.pages(Page[Run], _RUNS, status=status, kind=kind, name=name, search=search)

    async def find_run(self, text: str) -> Run:
        """The one run with this id or name, or whose id starts with these 4 or more characters."""
        found: dict[str, Run] = {}
        searches = [{"name": text}] if 0 < len(text) <= 200 and text.isprintable() else []
        if _PREFIX.fullmatch(prefix := text.lower()):
            searches.insert(0, {"id_prefix": prefix})
        for search in searches:
            query = search | {"limit": _CANDIDATES}
            for run in (await self._api.ask(Page[Run], "GET", _RUNS, query=query)).items:
                if run.name == text or ("id_prefix" in search and run.id.startswith(prefix)):
                    found[run.id] = run
            if _ID.fullmatch(prefix) and prefix in found:
                return found[prefix]
        if not found:
            message = f"No job has the name or id {text[:200]!r}."
            raise failure("NOT_FOUND", message, "`simrun job list` shows them.")
        if len(found) > 1:
            ids = ", ".join(f"{run.id[:8]} ({run.status})" for run in found.values())
            message = f"{text!r} fits several jobs, among them {ids}."
            raise failure("AMBIGUOUS", message, "Give an id.", ids=list(found))
        return found.popitem()[1]

    async def update_run(
        self, run: str | Run, *, name: str | None = None, keep_days: int | None = None
    ) -> Run:
        """Rename it, or keep its artifacts for so many days from now."""
        data = {"name": name, "keep_days": keep_days}
        return await self._api.ask(Run, "PATCH", at(_RUNS, run), data=data)

    async def watch(self, run: str | Run, *, timeout_s: float | None = None) -> AsyncIterator[Run]:
        """The run as it is now and after each change, until it has ended."""
        deadline = time.monotonic() + (math.inf if timeout_s is None else timeout_s)
        last, pause_s = None, _FIRST_POLL_S
        while True:
            if (now := await self.get_run(run)) != last:
                yield (last := now)
            if now.ended:
                return
            if (left_s := deadline - time.monotonic()) <= 0:
                message = f"The run {now.id} is still {now.status} after {timeout_s:g} s."
                raise failure("TIMEOUT", message, "It goes on: wait again, or cancel it.")
            await self._api.transport.sleep(min(pause_s, left_s))
            pause_s = min(1.5 * pause_s, _LONGEST_POLL_S)

    async def wait(self, run: str | Run, *, timeout_s: float | None = None) -> Run:
        """The run once it has ended, in whichever way: see its `status` and `errors`."""
        async for now in self.watch(run, timeout_s=timeout_s):
            last = now
        return last

    async def cancel(self, run: str | Run) -> Run:
        """One that has a worker ends a moment later. One that has ended stays as it is."""
        return await self._api.ask(Run, "POST", f"{at(_RUNS, run)}/cancel")

    async def delete_run(self, run: str | Run) -> None:
        """Remove a run that has ended, with its artifacts."""
        await self._api.send("DELETE", at(_RUNS, run))

    async def logs(self, run: str | Run, *, follow: bool = False) -> AsyncIterator[str]:
        """The log so far, in pieces. With `follow`, until the run has ended."""
        offset = 0
        while True:
            log = await self._api.ask(
                Log, "GET", f"{at(_RUNS, run)}/logs", query={"offset": offset}
            )
            offset = log.next_offset
            if log.text:
                yield log.text
            if log.complete or not (follow or log.text):
                return
            if not log.text:
                await self._api.transport.sleep(_LONGEST_POLL_S / 2)

    def events(self, run: str | Run) -> AsyncIterator[Event]:
        """The service's, the oldest first. Those inside a scenario are in its result."""
        return self._api.pages(Page[Event], f"{at(_RUNS, run)}/events")

    async def points(self, study: str | Run) -> list[StudyPoint]:
        """Each job on each pod, as far as the study has got."""
        listed = self._api.pages(Page[StudyPoint], f"{at(_RUNS, study)}/points")
        return [point async for point in listed]

    async def result(self, run: str | Run) -> dict[str, Any]:
        """What `simrun run`, `scenario`, `plan` or `study` prints with `--json`."""
        return await self._api.ask(dict[str, Any], "GET", at("/results", run))

    async def compare(self, a: str | Run, b: str | Run) -> dict[str, Any]:
        """How `b` differs from the baseline `a`: what `simrun compare --json` prints."""
        query = {"a": id_of(a), "b": id_of(b)}
        return await self._api.ask(dict[str, Any], "GET", "/compare", query=query, slow=True)

    async def report(self, run: str | Run) -> str:
        """The HTML of `simrun report`. From then on it is the artifact report.html too."""
        page = await self._api.send("GET", f"{at('/results', run)}/report", slow=True)
        return page.decode(errors="replace")

    async def artifacts(self, run: str | Run) -> list[Artifact]:
        listed = self._api.pages(Page[Artifact], f"{at(_RUNS, run)}/artifacts")
        return [artifact async for artifact in listed]

    async def download(
        self, run: str | Run, name: str, path: StrPath | Output, *, force: bool = False
    ) -> Artifact:
        """Save an artifact. `path` is replaced only once all has come, with the listed SHA-256.

        Only `force` replaces a file that is no result, report or earlier download.
        """
        listed = {artifact.name: artifact for artifact in await self.artifacts(run)}
        if name not in listed:
            fix = (
                f"It has {', '.join(list(listed)[:20])}." if listed else "Wait until it has ended."
            )
            raise failure("NOT_FOUND", f"The run has no artifact {name[:200]!r}.", fix)
        route = f"{at(_RUNS, run)}/artifacts"
        for part in name.split("/"):
            route = at(route, part)
        if not isinstance(path, Output):
            path = Guard("Client.download", force, same_sha256=listed[name].sha256).file(path)
        with path.open() as file:
            download = files.Download(listed[name], file)
            await self._api.send("GET", route, open_sink=download.restart, slow=True)
            download.check()
        return listed[name]
