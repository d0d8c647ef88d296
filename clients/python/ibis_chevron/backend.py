"""The methods of an Ibis connection. Their arguments are those that Ibis documents, unless said here."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import ParseResult

import ibis
import ibis.expr.operations as ops
import ibis.expr.types as ir
import pyarrow as pa
import pyarrow.parquet as pq
import sqlglot
import sqlglot.expressions as sge
from adbc_driver_flightsql import dbapi
from ibis import util
from ibis.backends import (
    CanCreateDatabase,
    CanListCatalog,
    HasCurrentCatalog,
    HasCurrentDatabase,
    PyArrowExampleLoader,
    SupportsTempTables,
)
from ibis.backends.sql import SQLBackend
from ibis.common.exceptions import (
    IbisInputError,
    IbisTypeError,
    TableNotFound,
    UnsupportedArgumentError,
)

from . import results, statements
from .address import DEFAULT_URL, Address
from .compiler import ChevronCompiler, is_untyped
from .session import Session, is_not_found
from .statements import TEMP, Database, literal, qualified, quote

if TYPE_CHECKING:
    import polars as pl

Params = Mapping[ir.Scalar, Any] | None
Limit = int | str | None
Paths = str | Path | Iterable[str | Path]

# Ibis's default for a chunk of a result.
CHUNK_ROWS = 1_000_000


class Backend(
    SupportsTempTables,
    SQLBackend,
    CanListCatalog,
    CanCreateDatabase,
    HasCurrentCatalog,
    HasCurrentDatabase,
    PyArrowExampleLoader,
):
    """A session on a Chevron server. Each statement is committed when it returns."""

    name = "chevron"
    compiler = ChevronCompiler()

    # Connecting

    def do_connect(
        self,
        url: str = DEFAULT_URL,
        *,
        database: str | None = None,
        user: str | None = None,
        password: str | None = None,
        token: str | None = None,
        tls: bool | None = None,
        tls_ca: str | Path | None = None,
        client_cert: str | Path | None = None,
        client_key: str | Path | None = None,
        driver_options: Mapping[str, str] | None = None,
    ) -> None:
        """Connect to a Chevron server.

        Parameters
        ----------
        url
            `grpc://HOST:PORT`, `grpc+tls://HOST:PORT` or `chevron://USER:PASSWORD@HOST:PORT/DATABASE`.
            Its query may hold any argument below but the last.
        database
            The schema in which bare names are looked up.
        user, password
            A login.
        token
            A token or a JWT, in place of a login.
        tls
            Whether `chevron://` uses TLS. By default it does, unless the host is loopback and no PEM file is given.
        tls_ca
            A PEM file of the authorities to trust, in place of the system's.
        client_cert, client_key
            PEM files of a client certificate and of its key.
        driver_options
            Further database options of the ADBC driver, such as its timeouts.
        """
        address = Address.parse(
            url,
            database=database,
            user=user,
            password=password,
            token=token,
            tls=tls,
            tls_ca=tls_ca,
            client_cert=client_cert,
            client_key=client_key,
        )
        options = address.driver_options() | dict(driver_options or {})
        self._start(dbapi.connect(address.uri, options, autocommit=True), address.database)
        try:
            # The driver connects lazily, and would report a bad address or token at the first query.
            self._session.fetch("SELECT 1")
        except BaseException:
            self.disconnect()
            raise

    @classmethod
    def from_connection(cls, con: dbapi.Connection, /) -> "Backend":
        """Use an ADBC connection and its session. Unless it has autocommit, changes wait for its commit()."""
        backend = cls()
        backend._can_reconnect = False
        backend._start(con, None)
        return backend

    def _from_url(self, url: ParseResult, **kwargs: Any) -> "Backend":
        # ibis.connect passes the URL's query among the arguments.
        return self.connect(url._replace(query="").geturl(), **kwargs)

    def _start(self, connection: dbapi.Connection, schema: str | None) -> None:
        self.con = connection
        self._session = Session(connection, schema)
        # A temporary view keeps the memtables and cached tables that it reads from being dropped.
        self._temporary_views: dict[str, ir.Table] = {}

    @property
    def db_identity(self) -> str:
        """Two connections differ even with equal arguments, since each has temporary tables of its own."""
        return f"{self.name}_{id(self)}"

    @property
    def version(self) -> str:
        return str(self.con.adbc_get_info()["vendor_version"]).rpartition("Chevron ")[2]

    # The catalog

    @property
    def current_catalog(self) -> str:
        return self._names("SELECT current_database()")[0]

    @property
    def current_database(self) -> str:
        return self._names("SELECT current_schema()")[0]

    def list_catalogs(self, *, like: str | None = None) -> list[str]:
        return self._names("SELECT DISTINCT catalog_name FROM information_schema.schemata", like)

    def list_databases(self, *, like: str | None = None, catalog: str | None = None) -> list[str]:
        where = "" if catalog is None else f" WHERE catalog_name = {literal(catalog)}"
        return self._names("SELECT DISTINCT schema_name FROM information_schema.schemata" + where, like)

    def list_tables(self, *, like: str | None = None, database: Database = None) -> list[str]:
        self._session.drop_unused()
        schema = qualified(database)
        return self._names(f"SHOW TABLES FROM {schema}" if schema else "SHOW TABLES", like)

    def get_schema(self, table_name: str, *, catalog: str | None = None, database: str | None = None) -> ibis.Schema:
        try:
            return self._describe(qualified((catalog, database), table_name))
        except dbapi.Error as error:
            if is_not_found(error):
                raise TableNotFound(f"{table_name}: {error}") from error
            raise

    def _transpile_sql(self, query: str, *, dialect: str | None = None) -> str:
        """Ibis runs what sqlglot makes of a query, in which a column with no alias may have another name."""
        parsed = sqlglot.parse(query, dialect or self.dialect)
        found = [statement for statement in parsed if statement and not isinstance(statement, sge.Semicolon)]
        if len(found) != 1 or not isinstance(found[0], sge.Query):
            raise IbisInputError("sql takes a single SELECT; run other statements with raw_sql")
        return found[0].unnest().sql(self.dialect)

    def _get_schema_using_query(self, query: str) -> ibis.Schema:
        return self._describe(f"SELECT * FROM ({query})")

    def _get_sql_string_view_schema(self, *, name: str, table: ir.Table, query: str) -> ibis.Schema:
        self._run_pre_execute_hooks(table)
        return super()._get_sql_string_view_schema(name=name, table=table, query=query)

    def _describe(self, relation: str) -> ibis.Schema:
        """Reads SQL's types, since Arrow's do not tell JSON or UUID from text."""
        to_ibis = self.compiler.type_mapper.from_string
        return ibis.Schema.from_tuples(
            (column["column_name"], to_ibis(column["column_type"], nullable=column["null"] == "YES"))
            for column in self._session.fetch(f"DESCRIBE {relation}").to_pylist()
        )

    def _names(self, query: str, like: str | None = None) -> list[str]:
        return self._filter_with_like(set(self._session.fetch(query).column(0).to_pylist()), like)

    # Results

    def raw_sql(self, query: str | sge.Expression, parameters: object = None) -> dbapi.Cursor:
        """Run any statement, with values for its `?`, and return an ADBC cursor for the caller to close."""
        return self._session.execute(query if isinstance(query, str) else query.sql(self.dialect), parameters)

    def execute(self, expr: ir.Expr, /, *, params: Params = None, limit: Limit = None, **kwargs: Any) -> Any:
        return self._pandas_result(expr, self._session.fetch(self._sql_of(expr, params, limit, **kwargs)))

    def to_pyarrow(self, expr: ir.Expr, /, *, params: Params = None, limit: Limit = None, **kwargs: Any) -> Any:
        result = self._session.fetch(self._sql_of(expr, params, limit, **kwargs))
        return expr.__pyarrow_result__(results.to_arrow(result, expr.as_table().schema().to_pyarrow()))

    def to_polars(
        self, expr: ir.Expr, /, *, params: Params = None, limit: Limit = None, **kwargs: Any
    ) -> "pl.DataFrame | pl.Series | Any":
        result = self._session.fetch(self._sql_of(expr, params, limit, **kwargs))
        frame = results.to_polars(result, expr.as_table().schema())
        if isinstance(expr, ir.Scalar):
            return frame.item()
        return frame.to_series() if isinstance(expr, ir.Column) else frame

    def to_pyarrow_batches(
        self, expr: ir.Expr, /, *, params: Params = None, limit: Limit = None, chunk_size: int = CHUNK_ROWS, **kw: Any
    ) -> pa.RecordBatchReader:
        """Stream the batches as the server sends them, cut to at most chunk_size rows."""
        schema = expr.as_table().schema().to_pyarrow()
        sent = self._stream(expr, self._sql_of(expr, params, limit, **kw), chunk_size)
        typed = (results.to_arrow(batch, schema) for batch in sent)
        cut = (batch.slice(start, chunk_size) for batch in typed for start in range(0, batch.num_rows, chunk_size))
        return pa.RecordBatchReader.from_batches(schema, cut)

    def to_pandas_batches(
        self, expr: ir.Expr, /, *, params: Params = None, limit: Limit = None, chunk_size: int = CHUNK_ROWS, **kw: Any
    ) -> Iterator[Any]:
        batches = self._stream(expr, self._sql_of(expr, params, limit, **kw), chunk_size)
        return (self._pandas_result(expr, chunk) for chunk in results.regroup(batches, chunk_size))

    def to_parquet(self, expr: ir.Table, /, path: str | Path, *, params: Params = None, **kwargs: Any) -> None:
        """Write a file on this machine. The other arguments are those of pyarrow's ParquetWriter."""
        batches = self.to_pyarrow_batches(expr, params=params)
        with batches, pq.ParquetWriter(path, batches.schema, **kwargs) as writer:
            for row_group in results.regroup(batches, CHUNK_ROWS):
                writer.write_table(row_group)

    def _sql_of(self, expr: ir.Expr, params: Params = None, limit: Limit = None, **kwargs: Any) -> str:
        """Compiles an expression, and then uploads the local data that it reads."""
        sql = self.compile(expr.as_table(), params=params, limit=limit, **kwargs)
        self._run_pre_execute_hooks(expr)
        return sql

    def _stream(self, expr: ir.Expr, sql: str, chunk_size: int) -> Iterator[pa.RecordBatch]:
        """Starts the query at once. Dropping the iterator cancels it."""
        if chunk_size < 1:
            raise IbisInputError(f"chunk_size must be at least 1, not {chunk_size}")

        def batches(kept: ir.Expr) -> Iterator[Any]:
            # The argument keeps the expression's memtables from being dropped under the query.
            with self._session.execute(sql) as cursor:
                yield None
                yield from cursor.fetch_record_batch()

        started = batches(expr)
        next(started)
        return started

    @staticmethod
    def _pandas_result(expr: ir.Expr, result: pa.Table) -> Any:
        frame = results.to_pandas(result, expr.as_table().schema())
        return expr.__pandas_result__(frame, data_mapper=results.FrameData)

    # Local data

    def _run_pre_execute_hooks(self, expr: ir.Expr) -> None:
        self._session.drop_unused()
        for memtable in self._verify_in_memory_tables_are_unique(expr):
            self._register_in_memory_table(memtable)

    def _register_in_memory_table(self, op: ops.InMemoryTable) -> None:
        self._session.upload(op)

    def _drop_cached_table(self, name: str) -> None:
        self._session.release(name)

    @contextmanager
    def _as_table(self, obj: Any, schema: ibis.Schema | None = None) -> Iterator[ir.Table]:
        """Yields an expression for a frame, whose copy on the server is dropped afterwards."""
        if isinstance(obj, ir.Expr):
            yield obj.as_table()
            return
        table = ibis.memtable(obj)
        if schema is not None and len(table.columns) == 0:
            table = ibis.memtable(schema.to_pyarrow().empty_table())
        try:
            yield table
        finally:
            self._session.release(table.op().name)
        self._session.drop_unused()

    # Tables, views and schemas

    def create_table(
        self,
        name: str,
        /,
        obj: Any = None,
        *,
        schema: Any = None,
        database: Database = None,
        temp: bool = False,
        overwrite: bool = False,
    ) -> ir.Table:
        """Create a table, which needs a server with --writable unless it is temporary.

        With both obj and schema, columns are matched as insert matches them. If it fails, nothing has changed.
        """
        database = self._place(database, temp)
        declared = None if schema is None else ibis.schema(schema)
        if obj is not None:
            with self._as_table(obj, declared) as source:
                columns = source.schema() if declared is None else declared
                self._create_table(name, database, columns, self._as_columns(source, columns), overwrite)
        elif declared is not None:
            self._create_table(name, database, declared, None, overwrite)
        else:
            raise ValueError("give obj, schema or both")
        return self.table(name, database=database)

    def _create_table(
        self, name: str, database: Database, schema: ibis.Schema, source: ir.Table | None, overwrite: bool
    ) -> None:
        if untyped := [column for column, dtype in schema.items() if is_untyped(dtype)]:
            raise IbisTypeError(f"the columns {untyped} hold only NULLs or empty lists, and so no type; give a schema")
        query = None if source is None else self._sql_of(source)
        target = qualified(database, name)
        self._session.run(*statements.create_table(target, schema, query, temp=database == TEMP, overwrite=overwrite))

    def _as_columns(self, source: ir.Table, schema: ibis.Schema) -> ir.Table:
        """Returns the source with the schema's names. The columns that it lacks are NULL."""
        given = dict(zip(match_columns(source, schema), source.columns, strict=True))
        if tuple(given) == source.columns == schema.names:
            return source
        return source.select({name: source[given[name]] if name in given else ibis.null() for name in schema.names})

    def create_view(
        self, name: str, /, obj: ir.Table, *, database: Database = None, temp: bool = False, overwrite: bool = False
    ) -> ir.Table:
        """Create a view. Only a temporary one can read a memtable, or be made on a server without --writable."""
        database = self._place(database, temp)
        head = statements.create("VIEW", qualified(database, name), temp=database == TEMP, overwrite=overwrite)
        self._session.run(f"{head} AS {self._sql_of(obj)}")
        if database == TEMP:
            self._temporary_views[name.lower()] = obj
        return self.table(name, database=database)

    def _place(self, database: Database, temp: bool) -> tuple[str | None, str | None]:
        """Returns where a new object goes. That is spelt out, since a temporary object may hide its bare name."""
        catalog, schema = statements.namespace(database)
        if (catalog, schema) in (TEMP, (None, "temp")) or (temp and schema is None):
            return TEMP
        if temp:
            raise UnsupportedArgumentError("a temporary table or view is in the schema temp; leave out database")
        return catalog or self.current_catalog, schema or self.current_database

    def insert(self, name: str, /, obj: Any, *, database: Database = None, overwrite: bool = False) -> None:
        """Append rows, or with overwrite replace all rows, in one commit."""
        statement = statements.replace_rows if overwrite else statements.insert
        schema = self.table(name, database=database).schema()
        with self._as_table(obj, schema) as source:
            self._session.run(statement(qualified(database, name), match_columns(source, schema), self._sql_of(source)))

    def upsert(self, name: str, /, obj: Any, on: str | Sequence[str], *, database: Database = None) -> None:
        """Update the rows that match on one column or on several, and insert the others, in one commit."""
        schema = self.table(name, database=database).schema()
        with self._as_table(obj, schema) as source:
            columns, keys = match_columns(source, schema), util.promote_list(on)
            if not keys or not set(keys) <= set(columns):
                raise IbisInputError(f"on must name some of the columns {columns}, not {on!r}")
            self._session.run(statements.upsert(qualified(database, name), columns, self._sql_of(source), keys))

    def truncate_table(self, name: str, /, *, database: Database = None) -> None:
        self._session.run(f"TRUNCATE {qualified(database, name)}")

    def rename_table(self, old_name: str, new_name: str, *, database: Database = None) -> None:
        self._session.run(f"ALTER TABLE {qualified(database, old_name)} RENAME TO {quote(new_name)}")

    def drop_table(self, name: str, /, *, database: Database = None, force: bool = False) -> None:
        self._session.run(statements.drop("TABLE", qualified(database, name), force=force))

    def drop_view(self, name: str, /, *, database: Database = None, force: bool = False) -> None:
        self._session.run(statements.drop("VIEW", qualified(database, name), force=force))
        if statements.namespace(database) in (TEMP, (None, "temp"), (None, None)):
            self._temporary_views.pop(name.lower(), None)

    def create_database(self, name: str, /, *, catalog: str | None = None, force: bool = False) -> None:
        self._session.run(f"CREATE SCHEMA {'IF NOT EXISTS ' * force}{qualified((catalog, name))}")

    def drop_database(self, name: str, /, *, catalog: str | None = None, force: bool = False) -> None:
        """Drop an empty schema. With force, it is no error if there is none."""
        self._session.run(statements.drop("SCHEMA", qualified((catalog, name)), force=force))

    # The server's files

    def read_parquet(self, paths: Paths, /, *, table_name: str | None = None, **options: Any) -> ir.Table:
        """Make a temporary view of files in the server's lake. The options are those of SQL's read_parquet."""
        return self._read("read_parquet", paths, table_name, options)

    def read_csv(self, paths: Paths, /, *, table_name: str | None = None, **options: Any) -> ir.Table:
        """Make a temporary view of files in the server's lake. The options are those of SQL's read_csv."""
        return self._read("read_csv", paths, table_name, {"header": True} | options)

    def read_json(self, paths: Paths, /, *, table_name: str | None = None, **options: Any) -> ir.Table:
        """Make a temporary view of files in the server's lake. The options are those of SQL's read_json."""
        return self._read("read_json", paths, table_name, options)

    def read_delta(self, path: str | Path, /, *, table_name: str | None = None, **options: Any) -> ir.Table:
        """Make a temporary view of a table in the server's lake. The options are those of SQL's delta_scan."""
        return self._read("delta_scan", path, table_name, options)

    def _read(self, function: str, paths: Paths, table_name: str | None, options: Mapping[str, Any]) -> ir.Table:
        located = os.fspath(paths) if isinstance(paths, str | Path) else [os.fspath(path) for path in paths]
        name = table_name or util.gen_name(function)
        head = statements.create("VIEW", qualified(TEMP, name), temp=True, overwrite=True)
        self._session.run(f"{head} AS {statements.read(function, located, options)}")
        return self.table(name, database=TEMP)


def match_columns(source: ir.Table, target: ibis.Schema) -> list[str]:
    """Returns the target's column for each of the source's: by name if it has them all, and else by position."""
    by_name = {name.lower(): name for name in target.names}
    matched = [by_name.get(name.lower()) for name in source.columns]
    if None not in matched:
        return [by_name[name.lower()] for name in source.columns]
    in_place = all(name in (None, own) for name, own in zip(matched, target.names, strict=False))
    if len(matched) != len(target) or not in_place:
        raise IbisInputError(
            f"the columns {source.columns} match the table's {target.names} neither by name nor by position; "
            "rename them"
        )
    return list(target.names)
