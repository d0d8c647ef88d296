"""A table of hostile values, and seeded filters and aggregates over it in Spark's SQL."""

import math
import random
from decimal import Decimal
from typing import Any

import pyarrow as pa

# Each of two replicas gets a partition of at least 1,000 rows.
ROWS = 2_100
DAY = 86_400_000_000
TEXTS = [
    "", " ", "a", "A", "ab", " a ", "a%b", "a_b", "a\\b", "%", "_", "\\", "it's", '"', "x') OR ('1'='1",
    "--", "?", "$1", "é", "e\u0301", "É", "ß", "İ", "\u00a0a\u2003", "\uffff", "😀", "😀a",
    "a\nb", "a\0b", "null", "1", "z" * 40,
]  # fmt: skip
FLOATS = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.1, 2.5, 16777217.0, 1e-45, 3.4e38]
# Around 1970, the start of the Gregorian calendar, a change to summer time in New York, and the years 1 and 9999.
MOMENTS = [
    0,
    -1,
    1,
    -141_427 * DAY - 1,
    1_710_054_000_000_000,
    1_710_053_999_999_999,
    -719_162 * DAY,
    2_932_897 * DAY - 1,
]


def integers(bits: int) -> list[int]:
    return [0, 1, -1, 2, 7, -7, 100, 2 ** (bits - 1) - 1, -(2 ** (bits - 1))]


def decimals(precision: int, scale: int) -> list[Decimal]:
    unscaled = [0, 1, -1, 5, -5, 15, 25, 10**scale, 3 * 10**scale, 10**precision - 1, 1 - 10**precision]
    return [Decimal(f"{value}e-{scale}") for value in unscaled]


# The kind, the Arrow type, Spark's type and the values of each column.
COLUMNS: dict[str, tuple[str, pa.DataType, str, list[Any]]] = {
    "tiny": ("integer", pa.int8(), "TINYINT", integers(8)),
    "small": ("integer", pa.int16(), "SMALLINT", integers(16)),
    "medium": ("integer", pa.int32(), "INT", integers(32)),
    "big": ("integer", pa.int64(), "BIGINT", [*integers(64), 2**53 + 1]),
    "utiny": ("integer", pa.uint8(), "SMALLINT", [0, 1, 7, 255]),
    "umedium": ("integer", pa.uint32(), "BIGINT", [0, 1, 7, 2**32 - 1]),
    "ubig": ("decimal", pa.uint64(), "DECIMAL(20, 0)", [0, 1, 2**63, 2**64 - 1]),
    "price": ("decimal", pa.decimal128(5, 2), "DECIMAL(5, 2)", decimals(5, 2)),
    "total": ("decimal", pa.decimal128(18, 4), "DECIMAL(18, 4)", decimals(18, 4)),
    "wide": ("decimal", pa.decimal128(38, 10), "DECIMAL(38, 10)", decimals(38, 10)),
    "single": ("float", pa.float32(), "FLOAT", FLOATS),
    "dbl": ("float", pa.float64(), "DOUBLE", [*FLOATS, 5e-324, 1.7976931348623157e308, 2.0**53]),
    "quarters": ("float", pa.float64(), "DOUBLE", [0.0, -0.0, 0.25, -1.5, 1024.75]),
    "txt": ("text", pa.string(), "STRING", TEXTS),
    "other": ("text", pa.string(), "STRING", TEXTS),
    "bytes": ("binary", pa.binary(), "BINARY", [b"", b"\0", b"a", b"\\x", b"'", b"\x7f", b"\x80", b"\xff\0"]),
    "flag": ("boolean", pa.bool_(), "BOOLEAN", [False, True]),
    "day": ("date", pa.date32(), "DATE", [0, -1, 19_782, -141_428, -719_162, -719_163, 2_932_896, 2_932_897]),
    "moment": ("moment", pa.timestamp("us"), "TIMESTAMP_NTZ", MOMENTS),
    "instant": ("moment", pa.timestamp("us", "UTC"), "TIMESTAMP", MOMENTS),
    "coarse": ("moment", pa.timestamp("ms", "UTC"), "TIMESTAMP", [0, -1, 1_710_054_000_000]),
}
NUMBERS = ["integer", "decimal", "float"]
KINDS = [*NUMBERS, *NUMBERS, "text", "text", "binary", "boolean", "date", "moment"]
# The sums of these depend on no order, and fit their types.
SUMMABLE = [
    "tiny",
    "small",
    "medium",
    "utiny",
    "umedium",
    "ubig",
    "price",
    "total",
    "quarters",
    "price * total",
    "price * (1 - price)",
]


def hostile_table() -> pa.Table:
    pick = random.Random(0).choices
    columns = {name: pa.array(pick([*values, None], k=ROWS), arrow) for name, (_, arrow, _, values) in COLUMNS.items()}
    return pa.table({"id": pa.array(range(ROWS), pa.int32())} | columns)


def text(value: str) -> str:
    return "'" + value.replace("\\", "\\\\").replace("'", "\\'").replace("\0", "\\u0000") + "'"


class Generator:
    """Its queries do not fail. In ANSI mode they use the try_ functions wherever a value might overflow."""

    def __init__(self, seed: str, ansi: bool) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.ansi = ansi

    def column(self, kind: str) -> str:
        return self.pick([name for name, column in COLUMNS.items() if column[0] == kind])

    def literal(self, kind: str) -> str:
        name = self.column(kind)
        _, _, spark_type, values = COLUMNS[name]
        value = self.pick(values)
        if self.random.random() < 0.04:
            return f"CAST(NULL AS {spark_type})"
        match kind:
            case "text":
                return text(value)
            case "binary":
                return f"X'{value.hex()}'"
            case "date":
                return f"date_from_unix_date({value})"
            case "moment":
                return f"CAST(timestamp_micros({value}) AS {spark_type})"
            case "decimal":
                return f"CAST('{Decimal(value):f}' AS {spark_type})"
        return f"CAST('{value}' AS {spark_type})"

    def operand(self, kind: str, depth: int) -> str:
        return self.literal(kind) if self.random.random() < 0.6 else self.value(kind, depth)

    def value(self, kind: str, depth: int) -> str:
        if depth == 0 or self.random.random() < 0.35:
            return self.column(kind)
        if kind == "boolean":
            return self.predicate(depth - 1)
        x, y = self.value(kind, depth - 1), self.operand(kind, depth - 1)
        if self.random.random() < 0.75 and kind in (*NUMBERS, "text"):
            return self.string(x, y) if kind == "text" else self.number(kind, x, y, depth - 1)
        condition = self.predicate(0)
        return self.pick(
            [
                f"coalesce({x}, {y})",
                f"if({condition}, {x}, {y})",
                f"CASE WHEN {condition} THEN {x} END",
                f"greatest({x}, {y})",
                f"least({x}, {y})",
                f"nullif({x}, {y})",
            ]
        )

    def number(self, kind: str, x: str, y: str, depth: int) -> str:
        name, symbol = self.pick([("add", "+"), ("subtract", "-"), ("multiply", "*")])
        arithmetic = f"try_{name}({x}, {y})" if self.ansi else f"({x} {symbol} {y})"
        quotient = f"try_divide({x}, {y})" if self.ansi else f"({x} / {y})"
        cast = "try_cast" if self.ansi else "CAST"
        exact = self.value(self.pick(["integer", "decimal"]), depth)
        if kind == "float":
            forms = [
                f"({x} {symbol} {y})",
                quotient,
                f"({x} / nullif({y}, 0))",
                f"abs({x})",
                f"(- {x})",
                f"CAST({exact} AS DOUBLE)",
                f"CAST({self.column('integer')} AS FLOAT)",
            ]
        elif kind == "decimal":
            target = self.pick(["4, 1", "10, 0", "18, 6", "20, 2", "38, 3"])
            narrow = self.pick(["price", "total", "small"]), self.pick(["price", "total"])
            forms = [
                arithmetic,
                arithmetic,
                quotient,
                f"{cast}({exact} AS DECIMAL({target}))",
                "abs(total)",
                f"({narrow[0]} {symbol} {narrow[1]})",
                f"({narrow[0]} / nullif({narrow[1]}, 0))",
            ]
        else:
            divisor = self.pick([2, -7, 100])
            forms = [
                arithmetic,
                f"(CAST(medium AS BIGINT) {symbol} small)",
                f"({x} % {divisor})",
                f"({x} div {divisor})",
                f"{cast}({x} AS {self.pick(['TINYINT', 'INT', 'BIGINT'])})",
                f"length({self.value('text', depth)})",
                f"{self.pick(['year', 'quarter', 'month', 'day', 'dayofyear', 'dayofweek'])}(day)",
                self.pick(["hour(instant)", "CAST(flag AS INT)", "(- umedium)"]),
            ]
        return self.pick(forms)

    def string(self, x: str, y: str) -> str:
        part = f"substring({x}, {self.pick([1, 1, 2, 2, 50, 0, -1])}{self.pick(['', ', 0', ', 1', ', 2', ', -1'])})"
        function = self.pick(["trim", "trim", "ltrim", "rtrim", "upper"])
        return self.pick(
            [part, part, f"concat({x}, {y})", f"{function}({x})", f"CAST({self.column('integer')} AS STRING)"]
        )

    def predicate(self, depth: int) -> str:
        if depth > 0 and self.random.random() < 0.4:
            p, q = self.predicate(depth - 1), self.predicate(depth - 1)
            return self.pick([f"({p} AND {q})", f"({p} OR {q})", f"(NOT {p})"])
        kind = self.pick(KINDS)
        x = self.value(kind, depth)
        y = self.operand(self.pick(NUMBERS) if kind in NUMBERS and self.random.random() < 0.3 else kind, depth)
        negation = self.pick(["", "NOT "])
        # Spark turns a list of more than ten into a set.
        members = ", ".join(self.literal(kind) for _ in range(self.pick([2, 3, 30])))
        forms = [f"({x} {self.pick(['=', '<>', '<', '<=', '>', '>=', '<=>'])} {y})"] * 4
        forms += [
            f"({x} {negation}IN ({members}))",
            f"({x} IS {negation}NULL)",
            f"({x} {negation}BETWEEN {y} AND {self.literal(kind)})",
        ]
        if kind == "text":
            pieces = self.random.choices(
                ["%", "%", "_", "a", "b", "\\%", "\\_", "\\\\", "'", "é", "😀"], k=self.pick([1, 2, 3, 4])
            )
            forms += [f"({x} {negation}LIKE {text(''.join(pieces))})"] * 3
            forms += [f"{self.pick(['startswith', 'endswith', 'contains'])}({x}, {y})"] * 2
            forms += [f"({x} COLLATE UTF8_LCASE = {y})"]
        if kind == "float":
            forms += [f"isnan({x})"]
        return self.pick(forms)

    def call(self) -> str:
        kind = self.pick(KINDS)
        value = self.value(kind, 1)
        where = f" FILTER (WHERE {self.predicate(0)})" if self.random.random() < 0.15 else ""
        distinct = "DISTINCT " if self.random.random() < 0.07 else ""
        # Either zero may come first, so a float's sign is dropped.
        extreme = f"{self.pick(['min', 'max'])}({value}){where}" + (" + 0D" if kind == "float" else "")
        summed = self.pick(SUMMABLE if self.ansi else [*SUMMABLE, "big"])
        return self.pick(
            [
                f"count(*){where}",
                f"count({distinct}{value}){where}",
                extreme,
                extreme,
                f"sum({distinct}{summed}){where}",
                f"avg({distinct}{self.pick(SUMMABLE)}){where}",
            ]
        )

    def query(self) -> str:
        if self.random.random() < 0.5:
            return f"SELECT id FROM hostile WHERE {self.predicate(2)}"
        keys = [f"{self.value(self.pick(KINDS), 1)} AS k{i}" for i in range(self.pick([0, 1, 1, 2]))]
        calls = [f"{self.call()} AS v{i}" for i in range(self.pick([1, 2, 3]))]
        where = f" WHERE {self.predicate(1)}" if self.random.random() < 0.5 else ""
        groups = " GROUP BY " + ", ".join(str(i + 1) for i in range(len(keys))) if keys else ""
        return f"SELECT {', '.join(keys + calls)} FROM hostile{where}{groups}"
