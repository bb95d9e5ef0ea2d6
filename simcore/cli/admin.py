from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from simcore.cli import options
from simcore.cli.serve import key_command, service_extra, storage
from simcore.cli.terminal import print_json, say, warn
from simcore.errors import CodedWarning
from simcore.units import counted

if TYPE_CHECKING:
    from simcore.service.admin.backup import Backup


@click.group()
def admin() -> None:
    """Back up and restore a service, and replace a lost key."""


@admin.command()
@click.argument("folder", type=Path)
@storage
@click.option(
    "--keep", type=click.IntRange(1), metavar="N", help="Then remove all but the newest N."
)
@click.option(
    "--with-secret/--without-secret",
    default=None,
    help="With it, whoever can read the backup can decrypt it.  [default: if it lies in --data]",
)
@options.reporting
def backup(
    folder: Path, keep: int | None, with_secret: bool | None, as_json: bool, **where: Any
) -> None:
    """Add a backup to FOLDER. The service may be running."""
    with service_extra():
        from simcore.service.admin.backup import back_up
        from simcore.service.settings import Settings

    settings = Settings(**where)
    made, removed = back_up(settings, folder, with_secret=with_secret, keep=keep)
    notes = [f"Removed {old}." for old in removed]
    if made.has_secret:
        notes.append("It holds the secret, so keep any copy as private as the service's folder.")
    else:
        notes.append(f"To restore it you need {settings.secret_path}: keep a copy elsewhere.")
    _report("Wrote and verified", made, as_json, notes, removed=list(map(str, removed)))


@admin.command()
@click.argument("backup", type=Path)
@storage
@options.reporting
def verify(backup: Path, as_json: bool, **where: Any) -> None:
    """Decrypt and check all of a backup, and change nothing."""
    with service_extra():
        from simcore.service.admin.backup import Backup
        from simcore.service.settings import SECRET, Settings

    found, settings = Backup(backup), Settings(**where)
    if found.has_secret:  # once the disk is lost, a restore has no other
        found.secret(backup / SECRET)
        settings = replace(settings, data=backup)
    found.verify(found.secret(settings.secret_path))
    _report("Verified", found, as_json, [])


@admin.command()
@click.argument("backup", type=Path)
@storage
@click.option(
    "--keep-keys",
    is_flag=True,
    help="For a move: keys and sign-ins stay valid, even those revoked since the backup.",
)
@options.reporting
def restore(backup: Path, keep_keys: bool, as_json: bool, **where: Any) -> None:
    """Fill an empty --data folder, and an empty database of either kind, from a backup."""
    with service_extra():
        from simcore.service.admin.backup import Backup
        from simcore.service.admin.restore import GRACE_DAYS, restore
        from simcore.service.settings import Settings

    found, settings = Backup(backup), Settings(**where)
    done = restore(found, settings, keep_keys=keep_keys)
    for table in sorted(done.foreign_tables):
        text = f"The table {table} is none of simcore's, and was left out."
        warn([CodedWarning("FOREIGN_TABLE", text, table=table)])
    taken = f"{found.contents.created_at:%Y-%m-%d %H:%M} UTC"
    notes = [f"All is as of {taken}: redo later deletions, cancellations, quotas and flags."]
    if done.runs_requeued:
        notes.append(
            f"{counted(done.runs_requeued, 'run')} under way at the time will begin again."
        )
    if done.runs_extended:
        expired = f"{counted(done.runs_extended, 'run')} that expired since"
        notes.append(f"The artifacts of {expired} are kept for {GRACE_DAYS} days from now.")
    if not keep_keys:
        notes.append(f"All keys and sign-ins have ended. For a new key: {key_command(settings)}")
        if done.other_tenants:
            names = ", ".join(done.other_tenants)
            notes.append(f"Add --tenant NAME for the admin key of each other tenant: {names}.")
    notes.append("Start `simrun serve` with the same --data, --database-url and --secret-file.")
    counts = {"runs_requeued": done.runs_requeued, "keys_revoked": done.keys_revoked}
    _report("Restored", found, as_json, notes, **counts)


@admin.command(context_settings={"show_default": True})
@storage
@click.option("--tenant", metavar="NAME", help="[default: the operator's]")
@click.option("--name", default="admin", help="The key's, as the audit log shows it.")
@click.option(
    "--role", type=click.Choice(["metrics", "viewer", "editor", "admin"]), default="admin"
)
@click.option("--url", default="http://127.0.0.1:8000", help="The service's, for the link.")
@options.reporting
def key(tenant: str | None, name: str, role: str, url: str, as_json: bool, **where: Any) -> None:
    """Make a key and a sign-in link. The service may be running."""
    with service_extra():
        from simcore.protocol import KeyRequest
        from simcore.service.admin.console import new_key
        from simcore.service.settings import Settings

    try:
        KeyRequest(name=name)
    except ValueError:
        raise click.BadParameter("give 1 to 200 characters.", param_hint="--name") from None
    secret, token = new_key(Settings(**where), tenant, name, role)
    link = token and f"{url.rstrip('/')}/#token={token}"
    if as_json:
        print_json({"key": secret, "role": role, "link": link})
    else:
        say(f"{role.capitalize()} key, shown only now: {secret}")
        if link:
            say(f"Sign in, once and within a day: {link}")


def _report(did: str, backup: "Backup", as_json: bool, notes: list[str], **more: Any) -> None:
    contents = backup.contents
    if lost := len(contents.damaged):
        damaged = f"{counted(lost, 'artifact')} that the store had lost or damaged"
        text = f"The backup lacks {damaged}. Its backup.json lists them."
        warn([CodedWarning("ARTIFACTS_LOST", text, artifacts=lost)])
    if as_json:
        counts = {"artifacts": contents.artifacts, "damaged": lost}
        print_json({"backup": str(backup.folder), **counts, **more})
    else:
        say(f"{did} {backup.folder}: the database and {counted(contents.artifacts, 'artifact')}.")
        for note in notes:
            say(note)
