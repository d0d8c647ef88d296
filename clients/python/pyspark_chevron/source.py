"""The data source: its options, and the reader that Spark plans on the driver and runs on executors."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyspark.sql.datasource import DataSource, DataSourceReader, Filter, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from .columns import Column, quote
from .filters import Condition, translate
from .replicas import Replicas

PARTITIONS_PER_REPLICA = 8
OPTIONS = {"url", "table", "schema", "query", "partitions", "pushdown", "user", "password", "token"}


class ChevronDataSource(DataSource):
    """spark.read.format("chevron"). Its options are in docs/scale-out.md."""

    @classmethod
    def name(cls) -> str:
        return "chevron"

    def schema(self) -> StructType:
        fields = [(column.name, column.type) for column in self._columns.values()]
        return from_arrow_schema(pa.schema(fields), prefer_timestamp_ntz=True)

    def reader(self, schema: StructType) -> DataSourceReader:
        """The schema may be the user's, which picks some of the columns."""
        wanted, own = to_arrow_schema(schema), self.schema()
        for field in schema:
            if field.name not in self._columns:
                raise ValueError(f"there is no column {field.name!r}; the columns are {own.names}")
            if (actual := own[field.name].dataType.simpleString()) != field.dataType.simpleString():
                raise ValueError(f"the column {field.name!r} is {actual}, not {field.dataType.simpleString()}; cast it after loading")
        most = self.options.get("partitions", str(PARTITIONS_PER_REPLICA * len(self._replicas.uris)))
        if not most.isdecimal() or int(most) < 1:
            raise ValueError(f"the option partitions must be a positive whole number, not {most!r}")
        reader = {"false": Reader, "true": FilteringReader}.get(self.options.get("pushdown", "false").lower())
        if reader is None:
            raise ValueError(f"the option pushdown must be true or false, not {self.options['pushdown']!r}")
        return reader(self._replicas, self._relation, {name: self._columns[name] for name in schema.names}, wanted, int(most), [])

    @cached_property
    def _replicas(self) -> Replicas:
        driver = {name: value for name, value in self.options.items() if name.startswith("adbc.")}
        if unknown := set(self.options) - OPTIONS - set(driver):
            raise ValueError(f"unknown options {sorted(unknown)}; there are {sorted(OPTIONS)} and those of ADBC, which start with adbc.")
        uris = self.options.get("url", "").replace(",", " ").split()
        if not uris:
            raise ValueError("the option url must list the replicas, as in grpc://one:32010,grpc://two:32010")
        if "user" in self.options:
            driver |= {"username": self.options["user"], "password": self.options.get("password", "")}
        if "token" in self.options:
            driver["adbc.flight.sql.authorization_header"] = "Bearer " + self.options["token"]
        return Replicas(uris, driver)

    @property
    def _relation(self) -> str:
        if ("table" in self.options) == ("query" in self.options):
            raise ValueError("give exactly one of the options table and query")
        if "table" in self.options:
            return ".".join(quote(self.options[part]) for part in ("schema", "table") if part in self.options)
        if "schema" in self.options:
            raise ValueError("the option schema goes with table; in a query, write SCHEMA.TABLE")
        # The line ends before the bracket, in case the query ends in a comment.
        return "(" + self.options["query"].rstrip("; \t\r\n") + "\n)"

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {field.name: Column.of(field) for field in self._replicas.describe(f"SELECT * FROM {self._relation}")}


@dataclass
class Reader(DataSourceReader):
    replicas: Replicas
    relation: str
    columns: dict[str, Column]
    schema: pa.Schema
    most_partitions: int
    conditions: list[Condition]

    def partitions(self) -> list[InputPartition]:
        sql = f"SELECT {', '.join(f'{column.sql} AS {quote(column.name)}' for column in self.columns.values())} FROM {self.relation}"
        if self.conditions:
            sql += " WHERE " + " AND ".join(f"({condition.sql})" for condition in self.conditions)
        parameters = [value for condition in self.conditions for value in condition.parameters]
        tickets, sent = self.replicas.split(sql, parameters, self.most_partitions)
        if [Column.of(field).type for field in sent] != [column.type for column in self.columns.values()]:
            raise ValueError("the types of the columns have changed since the DataFrame was loaded; load it again")
        # A partition keeps to one replica from query to query, so each caches a share of the table.
        return [InputPartition(numbered) for numbered in enumerate(tickets)]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        number, ticket = partition.value
        for batch in self.replicas.read(ticket, number):
            # Not "safe", since nanoseconds are cut. Every other cast widens.
            yield batch.cast(self.schema, safe=False)


class FilteringReader(Reader):
    """A reader with pushdown, which has to be asked for.

    Spark 4.1 keeps the partitions of the last pushdown with the loaded DataFrame, and then
    uses them for any scan of it that pushes nothing down. A reader cannot tell when that happens.
    """

    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        translated = [(wanted, translate(wanted, self.columns)) for wanted in filters]
        self.conditions = [condition for _, condition in translated if condition]
        return [wanted for wanted, condition in translated if not condition]
