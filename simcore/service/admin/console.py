"""Opens a store for `simrun admin`. A service may be using it, so nothing is made or migrated."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from simcore.errors import InputError, option
from simcore.service.settings import ARTIFACTS, SQLITE, Settings
from simcore.service.store import accounts
from simcore.service.store.artifact_store import ArtifactStore
from simcore.service.store.database import Database, open_database
from simcore.service.store.journal import Actor
from simcore.service.store.tables import tenants


@contextmanager
def connected(settings: Settings) -> Iterator[Database]:
    database = open_database(settings)
    try:
        yield database
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).strip().splitlines()[0]
        raise InputError(f"The database failed: {cause}", "Check it, and try again.") from None
    finally:
        database.engine.dispose()


@contextmanager
def existing(settings: Settings) -> Iterator[Database]:
    none = InputError(
        f"There is no service's store at {settings.data}.",
        f"Give the {option('data')} and {option('database_url')} that `simrun serve` has.",
    )
    if not (settings.data / (ARTIFACTS if settings.database_url else SQLITE)).exists():
        raise none
    with connected(settings) as database:
        with database.read() as db:
            if not (sa.inspect(db).has_table("tenants") and db.scalar(sa.select(tenants.c.id))):
                raise none
        yield database


def read_secret(file: Path, check: str, folder: Path) -> bytes:
    """The secret whose fingerprint is `check`. `folder` is that of its artifacts."""
    given = option("secret_file")
    fix = f"Give {given} with the secret.key of the service that made the artifacts."
    if not file.exists():
        raise InputError(f"The secret is needed, and there is no {file}.", fix)
    with suppress(ValueError):
        secret = bytes.fromhex(file.read_text())
        if ArtifactStore(folder, secret).secret_check == check:
            return secret
    raise InputError(f"{file} is not the right secret.", fix)


def new_key(settings: Settings, tenant: str | None, name: str, role: str) -> tuple[str, str | None]:
    """A key, and the token of a sign-in link. By default they are the operator's."""
    with existing(settings) as database, database.write() as db:
        columns = tenants.c.id, tenants.c.name, tenants.c.operator  # those of every revision
        rows = db.execute(sa.select(*columns).order_by(tenants.c.created)).all()
        chosen = [row for row in rows if (row.operator if tenant is None else row.name == tenant)]
        if not chosen:
            names = ", ".join(row.name for row in rows[:20])
            raise InputError(f"There is no tenant named {tenant}.", f"There are: {names}.")
        if role == "metrics" and not chosen[0].operator:
            fix = f"Leave out {option('tenant')}."
            raise InputError("Only the operator's tenant may read /metrics.", fix)
        key, secret = accounts.add_key(db, chosen[0].id, name, role)
        Actor(chosen[0].id, "simrun admin").audit(db, "POST", f"/v1/admin/keys/{key.id}")
        return secret, None if role == "metrics" else accounts.add_session(db, key.id, is_link=True)
