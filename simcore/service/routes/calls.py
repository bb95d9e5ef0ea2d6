"""The authenticated caller, transactions and idempotency keys of its tenant, and paging."""

import base64
import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

import sqlalchemy as sa
from fastapi import Depends, Header, Query, Request
from pydantic import BaseModel

from simcore.protocol import Page, Role
from simcore.service.context import Service
from simcore.service.http_errors import HttpError, bad_request, not_found
from simcore.service.store.database import ID, Connection, Row, now
from simcore.service.store.journal import Actor, Edit, emit
from simcore.service.store.store import Store
from simcore.service.store.tables import answers

T = TypeVar("T")
Answer = TypeVar("Answer", bound=BaseModel)

_ANSWER = answers.select().filter_by(tenant_id=sa.bindparam("tenant_id"), key=sa.bindparam("key"))


@dataclass(frozen=True, kw_only=True)
class Call(Actor):
    service: Service
    tenant: str
    role: Role
    operator: bool
    method: str
    path: str
    cookie: str | None  # the session, if it came by one
    _edits: list[Edit] = field(default_factory=list)

    @property
    def store(self) -> Store:
        return self.service.store

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    def find(self, connection: Connection, table: sa.Table, id: str, noun: str, *also: Any) -> Row:
        """One of the tenant's own rows."""
        query = table.select().where(table.c.id == id, table.c.tenant_id == self.tenant_id, *also)
        if not ID.fullmatch(id) or (row := connection.execute(query).first()) is None:
            raise not_found(noun)
        return row

    def emit(self, connection: Connection, name: str, message: str, /, **properties: Any) -> None:
        emit(connection, self.tenant_id, name, message, self.request_id, **properties)

    @contextmanager
    def writing(self, made: Callable[[], str] | None = None) -> Iterator[Connection]:
        """A transaction that is in the audit log if, and only if, it took effect."""
        with self.store.db.write() as connection:
            yield connection
            path = f"{self.path}/{made()}" if made else self.path
            self.audit(connection, self.method, path, edit=next(iter(self._edits), None))

    def edited(
        self,
        name: str | None,
        before: dict[str, Any] | None = None,
        after: dict[str, Any] | None = None,
    ) -> None:
        """Within `writing`: what its entry says has changed."""
        self._edits[:] = [Edit(name, before, after)]

    def create(
        self, key: str | None, payload: object, make: Callable[[Connection], Answer]
    ) -> Answer | Any:
        """What `make` returns or, for an Idempotency-Key that has been used, returned then."""
        with self.store.db.write() as connection:
            if (earlier := self.earlier(connection, key)) is None:
                body = make(connection).model_dump(mode="json")
                self.audit(connection, "POST", f"{self.path}/{body['id']}", edit=Edit(body["name"]))
                if key is not None:
                    row = {"tenant_id": self.tenant_id, "key": key, "created": now(), "body": body}
                    connection.execute(answers.insert(), row | {"fingerprint": self._hash(payload)})
                return body
        return self._replay(earlier, payload)

    def replay(self, key: str | None, payload: object) -> Any:
        """The earlier answer, or None. It lets a route skip costly work before `create`."""
        if key is None:
            return None
        with self.store.db.read() as connection:
            earlier = self.earlier(connection, key)
        return earlier and self._replay(earlier, payload)

    def earlier(self, connection: Connection, key: str | None) -> Row | None:
        parameters = {"tenant_id": self.tenant_id, "key": key}
        return None if key is None else connection.execute(_ANSWER, parameters).first()

    def _replay(self, earlier: Row, payload: object) -> Any:
        if earlier.fingerprint == self._hash(payload):
            return earlier.body
        message, original = "This Idempotency-Key came with another request.", earlier.body["id"]
        with self.store.db.write() as connection:
            self.emit(
                connection, "conflict", message, idempotency_key=earlier.key, resource=self.path,
                original_run_id=original if "status" in earlier.body else None,
            )  # fmt: skip
        fix = "Send the same request again, or use a new key."
        raise HttpError(409, "IDEMPOTENCY_CONFLICT", message, fix, original_id=original)

    def _hash(self, payload: object) -> str:
        text = json.dumps([self.route, payload], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()


async def _call(request: Request) -> Call:
    call: Call = request.state.call
    return call


Caller = Annotated[Call, Depends(_call)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern=r"^[!-~]{1,200}$",
        description="For a day, the same request gets the first answer, and another gets 409.",
    ),
]


@dataclass
class Paging:
    """A cursor names a place in an index, so every page costs the same and none repeats a row."""

    limit: Annotated[int, Query(ge=1, le=500)] = 50
    cursor: Annotated[str | None, Query(max_length=200, description="A `next_cursor`.")] = None

    def page(
        self,
        connection: Connection,
        table: sa.Table,
        show: Callable[[Row], T],
        *where: Any,
        oldest_first: bool = False,
        leading: tuple[sa.Column[Any], ...] = (),  # of the index, before the time and the id
    ) -> Page[T]:
        keys = table.c.created, table.c.id
        query = table.select().where(*where).limit(self.limit + 1)
        query = query.order_by(*(key if oldest_first else key.desc() for key in leading + keys))
        if self.cursor:
            place, last = sa.tuple_(*keys), self._place()
            query = query.where(place > last if oldest_first else place < last)
        rows = connection.execute(query).all()
        following = None
        if len(rows) > self.limit:
            end = rows[self.limit - 1]
            following = base64.urlsafe_b64encode(f"{end.created:017} {end.id}".encode()).decode()
        return Page(items=list(map(show, rows[: self.limit])), next_cursor=following)

    def _place(self) -> tuple[int, str]:
        try:
            created, id = base64.urlsafe_b64decode(self.cursor or "").decode().split(" ")
            if ID.fullmatch(id) and 0 <= int(created) < 2**62:
                return int(created), id
        except ValueError:
            pass
        fix = "Pass a page's next_cursor unchanged."
        raise bad_request("cursor: this is no cursor.", fix, field="cursor")


Paged = Annotated[Paging, Depends()]
