"""Keys, and who holds each. A key has 256 random bits, so a fast hash is enough to keep it secret."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from zonepilot.app.service.audit import SERVICE, Audit
from zonepilot.app.service.database import Connection, insert
from zonepilot.app.service.refusals import ConflictError, NotFoundError
from zonepilot.core.errors import InputError

Role = Literal["operator", "viewer", "occupant"]
SESSION_S, _INVITATION_S = 30 * 86_400, 86_400
_VALID = "NOT revoked AND coalesce(expires, 1e99) > ?"


class Key(BaseModel):
    """`expires` is a Unix time. An occupant's key is for one `zone`. One that is `once` only signs in."""

    id: int
    name: str
    role: Role
    zone: str | None
    expires: float | None
    once: bool


class Keys:
    def __init__(self, audit: Audit) -> None:
        self._audit, self._database = audit, audit.database

    def all(self) -> list[Key]:
        rows = self._database.rows(f"SELECT * FROM keys WHERE {_VALID} ORDER BY id", time.time())
        return [Key(**each) for each in rows]

    def find(self, secret: str) -> Key | None:
        query = f"SELECT * FROM keys WHERE digest = ? AND {_VALID}"
        rows = self._database.rows(query, _digest(secret), time.time())
        return Key(**rows[0]) if rows else None

    def add(self, author: str, name: str, role: Role) -> str:
        """The log goes by names, so no two people may have the same."""
        if not (name := " ".join(name.split())) or not name.isprintable() or len(name) > 60:
            raise InputError("A key's name takes 1 to 60 printable characters.")
        with self._audit.change(author, f"Made a key for {name}, as {role}.") as connection:
            if name.casefold() in (SERVICE, *(each.name.casefold() for each in self.all())):
                raise ConflictError(f"The name {name} is taken. Choose another, or revoke that key first.")
            return _add(connection, name=name, role=role)

    def add_links(self, author: str, zones: Sequence[str], words: str) -> list[str]:
        """`words` name the zones."""
        with self._audit.change(author, f"Made an occupants' link for {words}.") as connection:
            return [
                _add(connection, name=f"occupants of {each}", role="occupant", zone=each) for each in zones
            ]

    def invite(self) -> str | None:
        """The way in, unless an operator has one. It works once, since what is printed may reach a log."""
        if any(each.role == "operator" and not each.once for each in self.all()):
            return None
        with self._database.writing() as connection:
            connection.execute("DELETE FROM keys WHERE once")
            expires = time.time() + _INVITATION_S
            return _add(connection, name="first operator", role="operator", once=True, expires=expires)

    def trade(self, invitation: Key) -> str:
        """For a key that lasts as long as a browser stays signed in."""
        with self._audit.change(invitation.name, "Used the printed sign-in link.") as connection:
            if not connection.execute("DELETE FROM keys WHERE id = ? AND once", (invitation.id,)).rowcount:
                raise ConflictError("That link has been used.")
            return _add(connection, name=invitation.name, role="operator", expires=time.time() + SESSION_S)

    def revoke(self, author: str, number: int) -> Key:
        if not (key := next((each for each in self.all() if each.id == number), None)):
            raise NotFoundError(f"There is no key {number}, or it has been revoked.")
        with self._audit.change(author, f"Revoked the key of {key.name}.") as connection:
            connection.execute("UPDATE keys SET revoked = 1 WHERE id = ?", (number,))
        return key


def _add(connection: Connection, **values: object) -> str:
    secret = f"zp_{secrets.token_urlsafe(32)}"
    insert(connection, "keys", "ABORT", digest=_digest(secret), **values)
    return secret


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.strip().encode(errors="replace")).hexdigest()
