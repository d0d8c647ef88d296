"""One ADBC connection, and the temporary tables that hold local data for it."""

import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import ibis.expr.operations as ops
import pyarrow as pa
from adbc_driver_manager import AdbcStatusCode, dbapi

from .statements import TEMP, drop, qualified, quote
from .upload import batches_of

# How the server's error begins when it has lost a session's settings and temporary objects.
SESSION_LOST = "the session's settings and temporary objects are gone"


class Session:
    """Uploads each memtable when it is first used, and drops it once the program no longer refers to it."""

    def __init__(self, connection: dbapi.Connection, schema: str | None = None) -> None:
        self.connection = connection
        self._schema = schema
        self._must_use_schema = schema is not None
        self._uploaded: weakref.WeakSet[ops.InMemoryTable] = weakref.WeakSet()
        self._unused: deque[str] = deque()

    def execute(self, sql: str, parameters: object = None) -> dbapi.Cursor:
        """Returns a cursor over the result, which the caller closes."""
        cursor = self.connection.cursor()
        try:
            with self._ready():
                return cursor.execute(sql, parameters)
        except BaseException:
            cursor.close()
            raise

    def fetch(self, sql: str) -> pa.Table:
        with self.execute(sql) as cursor:
            return cursor.fetch_arrow_table()

    def run(self, *statements: str) -> None:
        """Runs statements in one transaction, which is the user's if they have begun one."""
        if len(statements) > 1 and not self._in_transaction():
            statements = ("BEGIN", *statements, "COMMIT")
        self.execute(";\n".join(statements)).close()

    def _in_transaction(self) -> bool:
        return any(self.fetch("SELECT in_transaction FROM system.sessions WHERE is_current").column(0).to_pylist())

    def upload(self, memtable: ops.InMemoryTable) -> None:
        if memtable in self._uploaded:
            return
        with self._ready(), self.connection.cursor() as cursor:
            cursor.adbc_ingest(memtable.name, batches_of(memtable), "replace", temporary=True)
        self._uploaded.add(memtable)
        weakref.finalize(memtable, self._unused.append, memtable.name)

    def release(self, table: str) -> None:
        """Marks a temporary table for drop_unused. It makes no call, since the garbage collector may interrupt one."""
        self._unused.append(table)

    def drop_unused(self) -> None:
        names = {self._unused.popleft() for _ in range(len(self._unused))}
        if names:
            self._uploaded -= {memtable for memtable in self._uploaded if memtable.name in names}
            self.run(drop("TABLE", ", ".join(qualified(TEMP, name) for name in names), force=True))

    @contextmanager
    def _ready(self) -> Iterator[None]:
        """Surrounds each call. The server reports a lost session once, and the next call sets up a new one."""
        try:
            if self._must_use_schema and self._schema is not None:
                with self.connection.cursor() as cursor:
                    cursor.execute(f"USE {quote(self._schema)}")
                self._must_use_schema = False
            yield
        except dbapi.Error as error:
            lost = SESSION_LOST in str(error)
            self._must_use_schema |= lost
            # A ROLLBACK also undoes the uploads that followed its BEGIN.
            if lost or (is_not_found(error) and any(memtable.name in str(error) for memtable in self._uploaded)):
                self._uploaded.clear()
            raise


def is_not_found(error: dbapi.Error) -> bool:
    """Whether the server found nothing by some name."""
    return error.status_code == AdbcStatusCode.NOT_FOUND and SESSION_LOST not in str(error)
