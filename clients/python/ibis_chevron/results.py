"""Gives a result the types that Ibis declared for it, in Arrow, pandas and Polars.

Ibis's rules for types are not those of SQL. The mean of decimals is a decimal to Ibis and a DOUBLE to the server, for
one, and the difference of two dates is an interval and a BIGINT.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import ibis.expr.datatypes as dt
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from ibis import Schema
from ibis.common.exceptions import IbisTypeError
from ibis.formats.pandas import PandasData

if TYPE_CHECKING:
    import polars as pl

# Arrow's layout of an interval.
INTERVAL = np.dtype([("months", np.int32), ("days", np.int32), ("nanoseconds", np.int64)])
MICROSECONDS_PER_DAY = 86_400_000_000
MAX_DECIMAL_DIGITS = 38
# A float64 holds every integer up to this.
MAX_EXACT_FLOAT = 2**53


def to_arrow(result: pa.Table | pa.RecordBatch, schema: pa.Schema) -> Any:
    """Returns a table for a table, and a batch for a batch."""
    columns = [convert(column, field.type, field.name) for column, field in zip(result.columns, schema, strict=True)]
    return type(result).from_arrays(columns, schema=schema)


def to_pandas(result: pa.Table, schema: Schema) -> pd.DataFrame:
    """Returns a frame that FrameData then finishes."""
    columns = zip(schema.items(), result.columns, strict=True)
    return pd.DataFrame({name: to_series(column, dtype, name) for (name, dtype), column in columns}, copy=False)


def to_polars(result: pa.Table, schema: Schema) -> "pl.DataFrame":
    import polars as pl

    # Polars has durations, and no intervals of the calendar.
    types = [(name, pa.duration("us") if dtype.is_interval() else dtype.to_pyarrow()) for name, dtype in schema.items()]
    return pl.from_arrow(to_arrow(result, pa.schema(types)), rechunk=False)


def regroup(batches: Iterable[pa.RecordBatch], rows: int) -> Iterator[pa.Table]:
    """Yields tables of that many rows, and then the rest, without a copy."""
    held: list[pa.RecordBatch] = []
    room = rows
    for batch in batches:
        while batch.num_rows >= room:
            yield pa.Table.from_batches([*held, batch.slice(0, room)])
            batch, held, room = batch.slice(room), [], rows
        held.append(batch)
        room -= batch.num_rows
    if room < rows:
        yield pa.Table.from_batches(held)


class FrameData(PandasData):
    """Skips Ibis's loops over values where to_series has done their work."""

    @classmethod
    def convert_column(cls, series: pd.Series, dtype: dt.DataType) -> pd.Series:
        if dtype.is_decimal() or dtype.is_interval():
            return series
        return super().convert_column(series, dtype)


def to_series(column: pa.ChunkedArray, dtype: dt.DataType, name: str) -> pd.Series:
    if dtype.is_nested() or dtype.is_null() or 0 < len(column) == column.null_count:
        return pd.Series(column.to_pylist(), dtype=object)
    if dtype.is_decimal():
        # Python's decimals have no fixed precision, so a value may have more whole digits than Ibis expected.
        if dtype.scale is not None:
            column = convert(column, pa.decimal128(MAX_DECIMAL_DIGITS, dtype.scale), name)
        elif not pa.types.is_decimal(column.type):
            column = convert(column, dtype.to_pyarrow(), name)
        return to_decimals(column)
    if dtype.is_interval():
        if not has_months(column):
            column = convert(column, pa.duration("us"), name)
    elif dtype.is_numeric():
        column = convert(column, dtype.to_pyarrow(), name)
    return column.to_pandas(date_as_object=False, integer_object_nulls=would_round(column))


def to_decimals(column: pa.ChunkedArray) -> pd.Series:
    """Makes one object for each distinct value. Making objects is most of the time of a large result."""
    coded = column.combine_chunks().dictionary_encode("encode")
    objects = coded.dictionary.to_numpy(zero_copy_only=False)
    return pd.Series(objects[coded.indices.to_numpy()], dtype=object, copy=False)


def would_round(column: pa.ChunkedArray) -> bool:
    """Whether a value would change in float64, which is what pandas makes of integers that have NULLs."""
    if not pa.types.is_integer(column.type) or column.null_count in (0, len(column)):
        return False
    return any(abs(bound) > MAX_EXACT_FLOAT for bound in pc.min_max(column).as_py().values())


def convert(column: pa.Array | pa.ChunkedArray, wanted: pa.DataType, name: str) -> pa.Array | pa.ChunkedArray:
    if column.type == wanted:
        return column
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array([convert(chunk, wanted, name) for chunk in column.chunks], wanted)
    try:
        return cast(column, wanted)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise IbisTypeError(
            f"the column {name!r} is {column.type} on the server, and does not fit {wanted}, "
            f"which Ibis expects ({error}); cast it in the expression"
        ) from error


def cast(values: pa.Array, wanted: pa.DataType) -> pa.Array:
    """Drops the digits of a fraction that the type has no place for, as Ibis does in pandas. Overflow is an error."""
    if values.type == wanted:
        return values
    if values.null_count == len(values):
        return pa.nulls(len(values), wanted)
    if pa.types.is_struct(wanted) and pa.types.is_struct(values.type):
        members = [cast(member, field.type) for member, field in zip(values.flatten(), wanted, strict=True)]
        return pa.StructArray.from_arrays(members, fields=list(wanted), mask=values.is_null())
    if wanted.id == values.type.id and (pa.types.is_list(wanted) or pa.types.is_map(wanted)):
        elements = cast(values.values, wanted.field(0).type)
        return pa.Array.from_buffers(wanted, len(values), values.buffers()[:2], -1, values.offset, [elements])
    if pa.types.is_duration(wanted):
        return to_duration(values).cast(wanted, safe=False)
    if pa.types.is_interval(wanted):
        return days_to_interval(values)
    if pa.types.is_floating(wanted):
        return values.cast(wanted, safe=False)
    if pa.types.is_integer(wanted) and pa.types.is_floating(values.type):
        values = pc.trunc(values)
    elif pa.types.is_decimal(wanted) and pa.types.is_integer(values.type):
        values = values.cast(pa.decimal128(MAX_DECIMAL_DIGITS, 0))
    elif pa.types.is_decimal(wanted) and pa.types.is_decimal(values.type) and values.type.scale > wanted.scale:
        values = pc.round(values, wanted.scale, "half_to_even")
    return values.cast(wanted)


def interval_fields(intervals: pa.Array) -> np.ndarray:
    filled = intervals.fill_null(pa.scalar((0, 0, 0), intervals.type))
    return np.frombuffer(filled.buffers()[1], INTERVAL, len(filled), filled.offset * INTERVAL.itemsize)


def has_months(column: pa.ChunkedArray) -> bool:
    if not pa.types.is_interval(column.type):
        return False
    return any(interval_fields(chunk)["months"].any() for chunk in column.chunks if len(chunk))


def days_to_interval(days: pa.Array) -> pa.Array:
    intervals = np.zeros(len(days), INTERVAL)
    intervals["days"] = days.cast(pa.int32()).fill_null(0)
    validity = days.is_valid().buffers()[1]
    return pa.Array.from_buffers(pa.month_day_nano_interval(), len(days), [validity, pa.py_buffer(intervals)])


def to_duration(values: pa.Array) -> pa.Array:
    """Takes intervals, or numbers of days."""
    intervals = values if pa.types.is_interval(values.type) else days_to_interval(values)
    fields = interval_fields(intervals)
    if fields["months"].any():
        raise pa.ArrowInvalid("a month has no fixed length")
    days = pa.array(fields["days"], pa.int64(), mask=values.is_null().to_numpy(zero_copy_only=False))
    microseconds = pc.add_checked(pc.multiply_checked(days, MICROSECONDS_PER_DAY), fields["nanoseconds"] // 1000)
    return microseconds.cast(pa.duration("us"))
