import functools
import time
from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.cli.terminal import print_json, print_table, printable, say, warn
from simcore.errors import CodedWarning, InputError, SimcoreError, Violation, read_warnings

if TYPE_CHECKING:
    from simcore.client import Client, Run

_STATUSES = ("pending", "starting", "running", "succeeded", "failed", "cancelled")
_LIST_POLL_S = 1


def connected(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--json` and the options that reach a service, and pass `client`."""

    @click.option("--url", metavar="URL", help="The service's.  [default: SIMCORE_URL, or local]")
    @click.option("--key-file", metavar="FILE", help="Holds the key.  [default: SIMCORE_API_KEY]")
    @click.option("--ca-file", metavar="FILE", help="A private CA.  [default: SIMCORE_CA_FILE]")
    @click.option(
        "--allow-http",
        is_flag=True,
        envvar="SIMCORE_ALLOW_HTTP",
        help="Send the key in plain HTTP beyond loopback.",
    )
    @options.reporting
    @functools.wraps(command)
    def wrapper(url: str | None, **arguments: Any) -> None:
        from simcore.client import Client

        def retrying(error: SimcoreError, wait_s: float) -> None:
            text = f"{error.message} Trying again in {wait_s:.1f} s."
            warn([CodedWarning("RETRYING", text, cause=error.code, wait_s=wait_s)])

        access = {key: arguments.pop(key) for key in ("key_file", "ca_file", "allow_http")}
        with Client(url, on_retry=retrying, **access) as client:
            command(client, **arguments)

    return wrapper


@click.group()
def job() -> None:
    """Submit runs, scenarios and studies to a service, and follow them.

    SIMCORE_URL and SIMCORE_API_KEY say where and as whom. JOB is a job's id, its first four or more
    characters, or its name.
    """


@job.command()
@click.argument("sources", metavar="POD WORKLOAD | FILE...", nargs=-1, required=True)
@click.option("--name", help="What the job is called.")
@click.option("-w", "--watch", is_flag=True, help="Wait, describe it, and exit 1 if it failed.")
@click.option("-o", "--output", metavar="FILE", help="Watch a run, and save its result as HDF5.")
@options.force
@click.option("--dry-run", is_flag=True, help="Have the service check it, and submit nothing.")
@click.option("--keep", is_flag=True, help="Leave the uploaded pod and workload on the service.")
@options.of_a_run
@options.algorithm
@click.option("--flows", is_flag=True, help="Record each transfer over a fabric.")
@click.option("--resume", metavar="JOB", help="An earlier study, whose points are not run again.")
@click.option("-n", "--processes", type=int, help="Share the work, up to the service's limit.")
@click.option("--pod", metavar="POD", help="For manifests, as in `simrun scenario`.")
@click.option("--workload", metavar="WORKLOAD", help="For the jobs whose annotations name none.")
@connected
def submit(
    client: "Client",
    watch: bool,
    output: str | None,
    force: bool,
    dry_run: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Queue a run of WORKLOAD on POD, a scenario of manifests or a study, and print its id.

    POD and WORKLOAD are local files, presets, or ids on the service. FILE is a file, a folder, or -
    for standard input: MPIJobs and all else that `simrun scenario` takes, or one study file.
    """
    from simcore.cli import job_inputs
    from simcore.client import ServiceError
    from simcore.io.overwrite import Guard

    target = None
    if output is not None:
        if not job_inputs.is_run(given["sources"]):
            raise InputError(
                "-o saves a run's result.", "For another job's, use `simrun job fetch`."
            )
        target = Guard("job", force, (*given["sources"], given["mapping"])).file(output)
    given["resume"] = given["resume"] and client.find_run(given["resume"])
    with job_inputs.sent(client, **given) as request:
        if dry_run:
            checked = client.validate_run(**request)
            warn(read_warnings(checked.model_dump()))
            if checked.errors:
                raise ServiceError(
                    [Violation(**problem.model_dump()) for problem in checked.errors]
                )
            return print_json(checked.model_dump()) if as_json else say("Valid. Not submitted.")
        run = client.submit(**request)
    if not (watch or output):
        return print_json(run.model_dump(mode="json")) if as_json else say(run.id)
    say(f"Submitted {run.name} as {run.id}.", error=True)
    run = _watched(client, run)
    if target and run.status == "succeeded":
        client.download(run, "result.h5", target)
    return _describe(client, run, as_json=as_json, judge=True)


@job.command("list")
@click.option("--status", type=click.Choice(_STATUSES, case_sensitive=False))
@click.option(
    "--kind", type=click.Choice(["run", "scenario", "plan", "study"], case_sensitive=False)
)
@click.option("--name", help="Only the jobs with exactly this name.")
@click.option("--search", metavar="TEXT", help="Only those with this in their name.")
@click.option("--limit", type=click.IntRange(1, 10**9), default=50, show_default=True)
@click.option("-w", "--watch", is_flag=True, help="Show changes, until all of them have ended.")
@connected
def list_(client: "Client", limit: int, watch: bool, as_json: bool, **filters: Any) -> None:
    """List jobs, the newest first."""
    from simcore.cli import job_views

    runs = list(islice(client.runs(**filters), limit + 1))
    more, shown = len(runs) > limit, {run.id: run for run in runs[:limit]}
    if not as_json:
        job_views.print_list(list(shown.values()), more=more)
    while watch and (waiting := [run for run in shown.values() if not run.ended]):
        time.sleep(_LIST_POLL_S)
        newest = {run.id: run for run in islice(client.runs(**filters), limit)}
        for before in waiting:
            shown[before.id] = now = newest.get(before.id) or client.get_run(before)
            if job_views.stage(now) != job_views.stage(before):
                say(f"{now.id[:8]}  {now.name}: {job_views.state(now)}", error=as_json)
    if as_json:
        print_json({"jobs": [run.model_dump(mode="json") for run in shown.values()], "more": more})


@job.command()
@click.argument("text", metavar="JOB")
@click.option("-w", "--watch", is_flag=True, help="Wait for its end, and exit 1 if it failed.")
@connected
def describe(client: "Client", text: str, watch: bool, as_json: bool) -> None:
    """Show a job's status, timings and events, and a scenario's jobs and workers."""
    run = client.find_run(text)
    _describe(client, _watched(client, run) if watch else run, as_json=as_json, judge=watch)


@job.command()
@click.argument("text", metavar="JOB")
@click.option("-f", "--follow", is_flag=True, help="Go on until the job has ended.")
@click.option("--job", "inner", metavar="[NAMESPACE/]NAME", help="One of a scenario's jobs.")
@click.option("--worker", metavar="POD", help="One of its pods, as in worker-2 or launcher.")
@connected
def logs(
    client: "Client", text: str, follow: bool, inner: str | None, worker: str | None, as_json: bool
) -> None:
    """Print a job's log, or the events of one job or worker of a scenario."""
    from simcore.cli import job_scenarios

    run = client.find_run(text)
    if inner is not None or worker is not None:
        if run.kind != "scenario":
            raise InputError(f"{run.name} is no scenario.", "Leave out --job and --worker.")
        run = _watched(client, run) if follow else run
        events = job_scenarios.events_of(client.result(run), inner, worker)
        if as_json:
            print_json({"id": run.id, "events": events})
        else:
            job_scenarios.print_events(events)
    elif as_json:
        print_json({"id": run.id, "text": "".join(client.logs(run, follow=follow))})
    else:
        if run.status == "pending":
            say(f"The job has not started. {run.message or ''}", error=True)
        for piece in client.logs(run, follow=follow):
            click.echo(printable(piece), nl=False)


@job.command()
@click.argument("text", metavar="JOB")
@click.argument("artifact", required=False)
@click.option("-o", "--output", metavar="FILE", help="Where to.  [default: the artifact's name]")
@options.force
@click.option("--list", "listing", is_flag=True, help="List the artifacts instead.")
@connected
def fetch(
    client: "Client",
    text: str,
    artifact: str | None,
    output: str | None,
    force: bool,
    listing: bool,
    as_json: bool,
) -> None:
    """Save a job's result file, or another ARTIFACT, such as report.html."""
    from simcore.io.overwrite import Guard
    from simcore.units import format_size

    run = client.find_run(text)
    if listing:
        found = client.artifacts(run)
        if as_json:
            return print_json({"id": run.id, "artifacts": [entry.model_dump() for entry in found]})
        rows = [(entry.name, entry.sha256[:16], format_size(entry.size_bytes)) for entry in found]
        return print_table(["ARTIFACT", "SHA-256", "SIZE"], rows, text_columns=2)
    artifact = artifact or ("result.h5" if run.kind == "run" else "result.json")
    path = artifact.rpartition("/")[2] if output is None else output
    sha256 = {entry.name: entry.sha256 for entry in client.artifacts(run)}.get(artifact)
    target = Guard("job", force, same_sha256=sha256).file(path)
    if artifact == "report.html":
        client.report(run)  # it is drawn when first asked for
    saved = client.download(run, artifact, target)
    if as_json:
        return print_json({"id": run.id, "path": path, **saved.model_dump()})
    return say(f"Saved {path} ({format_size(saved.size_bytes)}).")


@job.command()
@click.argument("texts", metavar="JOB...", nargs=-1, required=True)
@connected
def cancel(client: "Client", texts: tuple[str, ...], as_json: bool) -> None:
    """Stop jobs, and wait until they have. Their logs stay."""
    stopping = [client.cancel(run) for run in _find_all(client, texts)]
    runs = [client.wait(run) for run in stopping]
    if as_json:
        print_json({"jobs": [run.model_dump(mode="json") for run in runs]})
    else:
        for run in runs:
            say(f"{run.id[:8]}  {run.name}: {run.status}")


@job.command()
@click.argument("texts", metavar="JOB...", nargs=-1, required=True)
@click.option("--force", is_flag=True, help="First cancel those that have not ended.")
@connected
def delete(client: "Client", texts: tuple[str, ...], force: bool, as_json: bool) -> None:
    """Remove jobs, with their results and logs."""
    runs = _find_all(client, texts)
    if (unended := [run for run in runs if not run.ended]) and not force:
        message = f"{unended[0].name} is {unended[0].status}. Nothing was deleted."
        raise SimcoreError(message, "Wait for it to end, or give --force to cancel it.")
    for run in unended:
        client.cancel(run)
    for run in runs:
        client.delete_run(run if run.ended else client.wait(run))
        if not as_json:
            say(f"{run.id[:8]}  {run.name}: deleted")
    if as_json:
        print_json({"deleted": [run.id for run in runs]})


def _find_all(client: "Client", texts: tuple[str, ...]) -> list["Run"]:
    """All jobs are found before any is changed."""
    return list({run.id: run for run in map(client.find_run, texts)}.values())


def _watched(client: "Client", run: "Run") -> "Run":
    from simcore.cli import job_views

    shown = None
    try:
        for now in client.watch(run):
            if shown != (shown := job_views.stage(now)):
                say(job_views.state(now), error=True)
    except KeyboardInterrupt:
        say(f"\nThe job goes on. To stop it: simrun job cancel {run.id[:8]}", error=True)
        raise
    return now


def _describe(client: "Client", run: "Run", *, as_json: bool, judge: bool) -> None:
    """With `judge`, exit 1 unless the run succeeded and every job of a scenario could fit."""
    from simcore.cli import job_views
    from simcore.client import ServiceError

    events, result = list(client.events(run)), None
    try:
        result = client.result(run) if run.status == "succeeded" else None
    except ServiceError as error:
        if error.code != "EXPIRED":
            raise
        warn([CodedWarning("RESULT_EXPIRED", error.message, run_id=run.id)])
    if result:
        warn(read_warnings(result))
    if as_json:
        dumped = [event.model_dump(mode="json") for event in events]
        print_json(run.model_dump(mode="json") | {"events": dumped, "result": result})
    else:
        job_views.print_run(run, events)
        if result and run.kind == "scenario":
            from simcore.cli.job_scenarios import print_scenario

            print_scenario(result)
    problems = [problem.model_dump() for problem in run.errors]
    problems = problems or (run.summary or {}).get("errors", [])
    for problem in problems:
        say(f"error: {problem['message']}\n  {problem['remediation']}", error=True)
    if judge and (problems or run.status != "succeeded"):
        raise SystemExit(1)
