"""Cuts a memtable into the record batches that are sent to the server."""

from collections.abc import Iterator
from decimal import Decimal

import ibis.expr.operations as ops
import pandas as pd
import pyarrow as pa
from ibis import Schema
from ibis.formats.pandas import PandasDataFrameProxy
from ibis.formats.pyarrow import PyArrowDatasetProxy

# A batch is one message, which both ends hold whole. Larger ones are no faster.
MAX_BATCH_BYTES = 4 << 20
# Batches are cut to this before they are cast, since a cast may expand a dictionary.
MAX_BATCH_ROWS = 65_536


def batches_of(memtable: ops.InMemoryTable) -> pa.RecordBatchReader:
    """The batches have the memtable's names and types, which the data that it was made of may not have."""
    schema = memtable.schema.to_pyarrow()
    if isinstance(memtable.data, PyArrowDatasetProxy):
        source = memtable.data.to_pyarrow_dataset(memtable.schema).scanner(batch_size=MAX_BATCH_ROWS).to_reader()
    elif isinstance(memtable.data, PandasDataFrameProxy):
        source = from_pandas(memtable.data.to_frame(), memtable.schema).to_reader(MAX_BATCH_ROWS)
    else:
        source = memtable.data.to_pyarrow(memtable.schema).to_reader(MAX_BATCH_ROWS)
    by_name = set(schema.names) <= set(source.schema.names)

    def batches() -> Iterator[pa.RecordBatch]:
        # The driver cannot send a stream that has no batch.
        yield pa.RecordBatch.from_pylist([], schema)
        for batch in source:
            named = batch.select(schema.names) if by_name else batch.rename_columns(schema.names)
            yield from halves(named.cast(schema))

    return pa.RecordBatchReader.from_batches(schema, batches())


def from_pandas(frame: pd.DataFrame, schema: Schema) -> pa.Table:
    """Ibis's own conversion fails on a missing decimal and on a UUID, both of which its results may hold."""
    converted = {
        name: frame[name].astype(object).map(to_decimal if dtype.is_decimal() else str, na_action="ignore")
        for name, dtype in schema.items()
        if dtype.is_decimal() or dtype.is_uuid()
    }
    return pa.Table.from_pandas(frame.assign(**converted), schema.to_pyarrow())


def to_decimal(number: object) -> Decimal:
    """Goes through text, so that a float is the decimal that it prints as."""
    return Decimal(str(number))


def halves(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Halves a batch until each part is small enough, or is a single row."""
    if batch.nbytes <= MAX_BATCH_BYTES or batch.num_rows <= 1:
        yield batch
        return
    middle = batch.num_rows // 2
    yield from halves(batch.slice(0, middle))
    yield from halves(batch.slice(middle))
