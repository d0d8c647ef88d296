"""Ibis's compiler for DuckDB, less what a Chevron server cannot do, and corrected where its SQL gives wrong answers."""

import re
from collections import Counter
from decimal import Decimal
from functools import lru_cache
from typing import Any

import ibis.expr.datatypes as dt
import ibis.expr.operations as ops
import sqlglot
import sqlglot.expressions as sge
from ibis import Schema
from ibis.backends.sql.compilers.base import ALL_OPERATIONS, STAR
from ibis.backends.sql.compilers.duckdb import DuckDBCompiler
from ibis.backends.sql.datatypes import DuckDBType
from ibis.common.exceptions import UnsupportedBackendType, UnsupportedOperationError
from ibis.expr.operations.udf import InputType

SIGN_BIT = 2**63
OPERATORS = sge.Binary, sge.Predicate, sge.Not, sge.BitwiseNot
# A chain of one of these stays flat, since sqlglot recurses into each pair of parentheses.
ASSOCIATIVE = ops.Add, ops.Multiply, ops.And, ops.Or, ops.BitwiseAnd, ops.BitwiseOr, ops.BitwiseXor


class ChevronType(DuckDBType):
    @classmethod
    def from_string(cls, text: str, nullable: bool | None = None) -> dt.DataType:
        """The type of an untyped NULL comes in quotes, as a field of that name does, but with no space after it."""
        return super().from_string(re.sub(r'(?<!")"NULL"(?![ "])', "NULL", text), nullable)

    @classmethod
    def from_ibis(cls, dtype: dt.DataType) -> sge.DataType:
        if dtype.is_geospatial() or dtype.is_inet() or dtype.is_macaddr():
            raise UnsupportedBackendType(f"Chevron has no type for {dtype}; use string or binary")
        return super().from_ibis(dtype)


class ChevronCompiler(DuckDBCompiler):
    __slots__ = ()

    type_mapper = ChevronType

    UNSUPPORTED_OPS = (ops.RowID, *(op for op in ALL_OPERATIONS if op.__module__ == ops.geospatial.__name__))

    def visit_node(self, op: ops.Node, **arguments: Any) -> Any:
        """Ibis brackets only some operands, and writes ~(a + 1) as ~a + 1, and (p | q).isin(x) as p OR q IN x."""
        # sqlglot counts corr among its operators, and OVER cannot follow a bracket.
        if isinstance(op, ops.Value) and not isinstance(op, ops.WindowFunction):
            is_chain = type(op) in ASSOCIATIVE and type(op.left) is type(op)
            for name in ["right"] if is_chain else arguments:
                arguments[name] = parenthesize(arguments[name])
        return super().visit_node(op, **arguments)

    def visit_Field(self, op: ops.Field, *, rel: sge.Expression, name: str) -> sge.Expression:
        if name.lower() in ambiguous_names(op.rel.schema):
            raise UnsupportedOperationError(
                f"the name of the column {name!r} differs from another only in letter case, which SQL ignores; "
                "give one of them another name"
            )
        return super().visit_Field(op, rel=rel, name=name)

    def visit_ScalarUDF(self, op: ops.ScalarUDF, **arguments: Any) -> sge.Expression:
        if op.__input_type__ != InputType.BUILTIN:
            raise UnsupportedOperationError(
                f"the {op.__input_type__.name.lower()} UDF {op.__func_name__!r} cannot run on a Chevron server, "
                "which has no Python; write it as a SQL macro, and declare that with @ibis.udf.scalar.builtin"
            )
        return super().visit_ScalarUDF(op, **arguments)

    def visit_Hash(self, op: ops.Hash, *, arg: sge.Expression) -> sge.Expression:
        """Reads the hash's 64 bits as a signed number. For DuckDB, Ibis casts them through BIT, which Chevron lacks."""
        unsigned = sge.Cast(this=self.f.hash(arg), to=sge.DataType(this=sge.DataType.Type.INT128))
        return self.cast(self.f.anon.xor(unsigned, SIGN_BIT) - SIGN_BIT, dt.int64)

    def visit_NonNullLiteral(self, op: ops.Literal, *, value: Any, dtype: dt.DataType) -> sge.Expression | None:
        """Ibis gives a Decimal of no stated type three places, whatever it has."""
        if dtype.is_decimal() and dtype.scale is None and value.is_finite():
            return self.cast(f"{value:f}", exact_type(value))
        return super().visit_NonNullLiteral(op, value=value, dtype=dtype)

    def visit_JSONGetItem(self, op: ops.JSONGetItem, *, arg: sge.Expression, index: sge.Expression) -> sge.Expression:
        """Ibis lets sqlglot read a key as a path, so that "a.b" finds a member of "a"."""
        if isinstance(op.index, ops.Literal) and isinstance(op.index.value, str):
            escaped = op.index.value.replace("\\", "\\\\").replace('"', '\\"')
            return self.f.anon.json_extract(arg, f'$."{escaped}"')
        return super().visit_JSONGetItem(op, arg=arg, index=index)

    def visit_TimeDiff(self, op: ops.TimeDiff, *, left: sge.Expression, right: sge.Expression) -> sge.Expression:
        """SQL subtracts and truncates timestamps, but not times."""
        return sge.Sub(this=self._on_some_day(left), expression=self._on_some_day(right))

    def visit_TimeTruncate(self, op: ops.TimeTruncate, *, arg: sge.Expression, unit: Any) -> sge.Expression:
        return self.cast(self.visit_TimestampTruncate(op, arg=self._on_some_day(arg), unit=unit), dt.time)

    def _on_some_day(self, time: sge.Expression) -> sge.Expression:
        return sge.Paren(this=self.cast("1970-01-01", dt.date) + time)

    def visit_Sample(self, op: ops.Sample, *, parent: sge.Expression, **options: Any) -> sge.Expression:
        """Ibis adds the clause to the node of the table, which samples its other uses too."""
        return super().visit_Sample(op, parent=parent.copy(), **options)

    def visit_Limit(self, op: ops.Limit, *, parent: sge.Expression, **bounds: Any) -> sge.Expression:
        """Ibis moves the bounds into a subquery that has no LIMIT, even over an OFFSET that is there."""
        if isinstance(parent, sge.Subquery) and parent.this.args.get("offset") is not None:
            parent = sqlglot.select(STAR).from_(parent).subquery(parent.args["alias"].this)
        return super().visit_Limit(op, parent=parent, **bounds)


def is_untyped(dtype: dt.DataType) -> bool:
    """Whether a type, or one inside it, is that of a bare NULL."""
    return any(part.this == sge.DataType.Type.NULL for part in ChevronType.from_ibis(dtype).find_all(sge.DataType))


def parenthesize(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return tuple(map(parenthesize, argument))
    return sge.Paren(this=argument) if isinstance(argument, OPERATORS) else argument


@lru_cache
def ambiguous_names(schema: Schema) -> set[str]:
    return {name for name, uses in Counter(map(str.lower, schema.names)).items() if uses > 1}


def exact_type(value: Decimal) -> dt.Decimal:
    """Returns the default type of decimals, widened as the value needs."""
    whole, _, fraction = f"{value.copy_abs():f}".partition(".")
    scale = max(len(fraction), ChevronType.default_decimal_scale)
    return dt.Decimal(max(len(whole.lstrip("0")) + scale, ChevronType.default_decimal_precision), scale)
