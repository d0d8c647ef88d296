"""Each expression gives the same through ibis.chevron as through Ibis's own DuckDB backend, in pandas and in Arrow."""

import datetime
import decimal
import math
import uuid

import ibis
import ibis.expr.datatypes as dt
import pandas as pd
import pyarrow as pa
import pytest
from harness import serving
from ibis import _
from ibis import selectors as s

TABLES = {
    "t": """
        SELECT i AS id, (i % 7)::INT AS g, nullif(i * 37 % 101 - 50, 7)::INT AS n, (i % 5 + 1)::TINYINT AS k,
               CASE WHEN i % 9 > 0 THEN sin(i) * 100 END AS x, (i % 10 + 1) / 11 AS u,
               CASE WHEN i % 11 > 0 THEN (i * 7 % 97 * 1.25)::DECIMAL(10, 2) END AS price,
               CASE WHEN i % 6 > 0 THEN i % 4 = 1 END AS flag,
               ['apple pie', ' Bånana  ', NULL, '', 'it''s 50%_off', 'a,b,,c', '世界 42', 'Apple'][i % 8 + 1] AS s,
               CASE WHEN i % 13 > 0 THEN DATE '2023-12-20' + (i * 5)::INT END AS day,
               CASE WHEN i % 17 > 0 THEN TIMESTAMP '2024-02-27' + to_microseconds(i * 31234567891) END AS ts,
               TIMESTAMPTZ '2024-03-09 12:00:00+00' + to_hours(i * 5) AS instant,
               TIME '01:02:03.25' + to_minutes(i * 11) AS clock,
               [[3, 1, 2], [], NULL, [5, NULL, 5], [i::INT]][i % 5 + 1] AS ns,
               [['b', 'a'], ['c'], NULL][i % 3 + 1] AS words,
               CASE WHEN i % 4 > 0 THEN {'a': i::INT, 'b c': 'v' || i % 3} END AS st,
               CASE WHEN i % 5 > 0 THEN MAP {'k': i::INT, 'm' || i % 2: 0} END AS m,
               ['{"a": 1, "b": [1.5, "x", true]}', '[1, 2]', '"text"', NULL, '7', 'false'][i % 6 + 1]::JSON AS j,
               encode('b' || i) AS bytes, md5(i::VARCHAR)::UUID AS key
        FROM range(120) r(i)""",
    "d": """
        SELECT i::INT AS g, 'group ' || i AS label, TIMESTAMP '2024-02-27' + to_days(i * 4) AS since
        FROM range(2, 10) r(i)""",
}

BY_ID = ibis.window(group_by="g", order_by="id")
BY_K = ibis.window(group_by="g", order_by="k")
NOON = datetime.datetime(2024, 3, 1, 12)
KEY = uuid.UUID("c4ca4238-a0b9-2382-0dcc-509a6f75849b")


@ibis.udf.scalar.builtin
def jaro_winkler_similarity(a: str, b: str) -> float:
    raise NotImplementedError


@ibis.udf.agg.builtin
def product(x: float) -> float:
    raise NotImplementedError


NUMBERS = {
    "add": _.n + _.k,
    "subtract": _.id - _.x,
    "multiply": _.n * -3,
    "divide": _.n / _.k,
    "floor divide": _.n // _.k,
    "modulo": _.n % _.k,
    "power": _.u**_.k,
    "negate": -_.x,
    "abs": _.n.abs(),
    "sign": _.x.sign(),
    "ceil": _.x.ceil(),
    "floor": _.price.floor(),
    "round": _.x.round(),
    "round to digits": _.x.round(2),
    "round a decimal": _.price.round(1),
    "decimal sum": _.price + _.price,
    "decimal ratio": _.price / 4,
    "sqrt": _.u.sqrt(),
    "exp": _.u.exp(),
    "logarithms": _.u.ln() + _.u.log2() + _.u.log10() + _.u.log(3),
    "trigonometry": _.u.sin() + _.u.cos() + _.u.tan() + _.u.cot(),
    "inverse trigonometry": _.u.asin() + _.u.acos() + _.u.atan() + _.x.atan2(_.u),
    "angles": _.x.radians() + _.u.degrees() + ibis.pi + ibis.e,
    "bits": (_.id & 12) | (_.id ^ 5),
    "shifts": (_.id << 3) + (_.id >> _.k),
    "invert": ~_.id,
    "clip": _.n.clip(-10, 10),
    "bucket": _.n.bucket([-20, 0, 20], include_over=True),
    "histogram": _.x.histogram(nbins=5),
    "nan and infinity": _.x.isnan() | (_.u + math.inf).isinf(),
    "greatest and least": ibis.greatest(_.n, _.k, 0) - ibis.least(_.n, _.g),
}

LOGIC = {
    "comparisons": (_.n > 0) & (_.x <= 10) | (_.s != "Apple"),
    "xor and not": ~(_.flag ^ (_.n >= 3)),
    "between": _.price.between(20, 60),
    "in a list": _.s.isin(["Apple", "", "it's 50%_off"]),
    "not in a list": _.n.notin([1, 2, 24]),
    "identical": _.n.identical_to(_.n.nullif(24)),
    "null tests": _.x.isnull() | _.flag.notnull(),
    "fill null": _.s.fill_null("none"),
    "coalesce": ibis.coalesce(_.n, _.g, 0),
    "ifelse": _.flag.ifelse("yes", "no"),
    "searched case": ibis.cases((_.n < 0, "below"), (_.n > 0, "above"), else_="neither"),
    "simple case": _.k.cases((1, 1.5), (2, 2.5)),
    "substitute": _.s.substitute({"Apple": "pear", "": "empty"}),
    "cast to text": _.price.cast("string") + _.day.cast("string") + _.ts.cast("string"),
    "cast to integer": _.x.cast("int16"),
    "cast to decimal": _.x.cast("decimal(12, 3)"),
    "cast to boolean": _.g.cast("boolean"),
    "try cast": _.s.right(2).try_cast("int32"),
    "typeof": _.price.typeof(),
    "hash of a number": _.id.hash(),
    "hash of text": _.s.hash(),
    "uuid": _.key.nullif(KEY),
    "binary": _.bytes.nullif(b"b1"),
    "builtin function": jaro_winkler_similarity(_.s, "apple"),
}

TEXT = {
    "length": _.s.length(),
    "letter case": _.s.upper() + _.s.lower() + _.s.capitalize(),
    "strip": _.s.strip() + "|" + _.s.lstrip() + "|" + _.s.rstrip(),
    "reverse": _.s.reverse(),
    "substr": _.s.substr(_.k, 3),
    "substr from the end": _.s.substr(-2),
    "slice": _.s[1:4],
    "index": _.s[0],
    "left and right": _.s.left(2) + _.s.right(_.k),
    "pad": _.s.lpad(8, "*").rpad(11, "."),
    "repeat": _.s.repeat(_.k),
    "contains": _.s.contains("pp"),
    "starts and ends": _.s.startswith("a") | _.s.endswith("42"),
    "find": _.s.find("p", 2),
    "find in set": _.s.find_in_set(["", "Apple"]),
    "like": _.s.like("%p_e%"),
    "ilike": _.s.ilike(["APP%", "%BÅ%"]),
    "regex search": _.s.re_search(r"\d+"),
    "regex extract": _.s.re_extract(r"(\w+) (\w+)", 2),
    "regex replace": _.s.re_replace(r"([aeiou])", r"<\1>"),
    "regex split": _.s.re_split(r"[ ,]+"),
    "replace": _.s.replace("'", "\\"),
    "translate": _.s.translate("ape", "AP"),
    "split": _.s.split(","),
    "split into characters": _.s.split("") + _.s.re_split(""),
    "join": _.s.join([_.s, "end"]),
    "ascii": _.s.ascii_str(),
    "levenshtein": _.s.levenshtein("ample"),
    "digests": _.s.hexdigest("md5") + _.s.hexdigest("sha256"),
    "parse a date": _.day.strftime("%d/%m/%Y").as_date("%d/%m/%Y"),
    "parse a timestamp": _.ts.strftime("%Y%m%d %H:%M").as_timestamp("%Y%m%d %H:%M"),
    "parse a time": _.ts.strftime("%H.%M.%S").as_time("%H.%M.%S"),
}

TIMES = {
    "date parts": _.day.year() * 10000 + _.day.month() * 100 + _.day.day(),
    "calendar parts": _.day.quarter() + _.day.week_of_year() + _.day.day_of_year() + _.day.iso_year(),
    "clock parts": _.ts.hour() * 10000 + _.ts.minute() * 100 + _.ts.second(),
    "fractions of a second": _.ts.millisecond() + _.ts.microsecond(),
    "parts of a time": _.clock.hour() + _.clock.millisecond(),
    "weekday": _.day.day_of_week.index(),
    "name of the weekday": _.ts.day_of_week.full_name(),
    "epoch seconds": _.day.epoch_seconds(),
    "date of a timestamp": _.ts.date(),
    "time of a timestamp": _.ts.time(),
    **{f"truncate to {unit}": _.ts.truncate(unit) for unit in ("Y", "Q", "M", "W", "D", "h", "m", "s", "ms")},
    "truncate a date": _.day.truncate("M"),
    "truncate an instant": _.instant.truncate("D"),
    "time bucket": _.ts.bucket(minutes=45),
    "time bucket with an offset": _.ts.bucket(days=2, offset=ibis.interval(hours=3)),
    "add months": _.ts + ibis.interval(months=13),
    "add days to a date": _.day + ibis.interval(days=3),
    "subtract a column of weeks": _.instant - _.k.as_interval("W"),
    "add to a time": _.clock + ibis.interval(minutes=90),
    "multiply an interval": _.ts + _.k.cast("interval('h')") * 2,
    "delta in hours": _.ts.delta(NOON, unit="hour"),
    "delta in months": _.day.delta(datetime.date(2024, 1, 31), unit="month"),
    "delta of times": _.clock.delta(datetime.time(12), unit="minute"),
    "compare with a timestamp": _.ts < NOON,
    "compare with text": _.day >= "2024-06-01",
    "compare times": _.ts.time() > datetime.time(18),
    "strftime": _.instant.strftime("%a %d %b %Y, %I:%M %p"),
    "make a date": ibis.date(2020 + _.g, _.k, 28),
    "make a time": ibis.time(_.g, _.k, 30),
    "make a timestamp": ibis.timestamp(2024, _.k, 1, _.g, 0, 0),
    "from unix seconds": (_.id * 86399).as_timestamp("s"),
    "from unix milliseconds": (_.id * 123456789).as_timestamp("ms"),
    "literal in a zone": _.instant > ibis.timestamp("2024-03-15 08:00", timezone="Asia/Tokyo"),
    "cast to a zone": _.ts.cast("timestamp('America/New_York')"),
    "now": (_.ts < ibis.now()) & (_.day < ibis.today() + ibis.interval(years=50)),
    "range of timestamps": lambda t: ibis.range(t.ts, t.ts + ibis.interval(hours=3), ibis.interval(hours=1)),
}

NESTED = {
    "array length": _.ns.length(),
    "array index": _.ns[1],
    "array index by a column": _.ns[_.k - 3],
    "array slice": _.ns[1:],
    "array slice from the end": _.ns[-2:-1],
    "array contains": _.ns.contains(5),
    "array position": _.words.index("a"),
    "array concat": _.ns + ibis.array([_.g, _.n]),
    "array repeat": _.words.repeat(2),
    "array sort": _.ns.sort(),
    "array unique": _.ns.unique().sort(),
    "array remove": _.ns.remove(5),
    "array union": _.ns.union([1, 9]).sort(),
    "array intersect": _.ns.intersect([1, 5]),
    "array map": _.ns.map(lambda x: x * 2),
    "array map with the index": _.ns.map(lambda x, i: x + i),
    "array filter": _.ns.filter(lambda x: x > 1),
    "array zip": _.ns.zip(_.words),
    "array flatten": ibis.array([_.ns, _.ns]).flatten(),
    "array join": _.words.join("+"),
    "array sums": _.ns.sums() + _.ns.mins() + _.ns.maxs() + _.ns.means(),
    "array tests": _.ns.map(lambda x: x > 2).anys() ^ _.ns.map(lambda x: x > 2).alls(),
    "range": lambda t: ibis.range(0, t.g, 2),
    "struct": _.st,
    "struct field": _.st["b c"],
    "make a struct": ibis.struct({"n": _.n, "select": _.words}),
    "cast a struct": _.st.cast(dt.Struct({"a": "float64", "b c": "string"})),
    "map get": _.m.get("m1", -1),
    "map contains": _.m.contains("m0"),
    "map keys": _.m.keys(),
    "map values": _.m.values(),
    "map length": _.m.length(),
    "map merge": _.m + ibis.map({"k": 1, "z": 2}).cast("map<string, int32>"),
    "make a map": ibis.map(_.words, _.words),
    "json": _.j,
    "json member": _.j["b"][1],
    "json text": _.j.str,
    "json numbers": _.j["a"].int + _.j["b"][0].float,
    "json boolean": _.j.bool,
    "json array": _.j.array,
    "json map": _.j.map,
}

WINDOWS = {
    "row number": ibis.row_number().over(BY_ID),
    "rank": ibis.rank().over(BY_K),
    "dense rank": ibis.dense_rank().over(BY_K),
    "percent rank": ibis.percent_rank().over(BY_K),
    "cume dist": ibis.cume_dist().over(BY_K),
    "ntile": ibis.ntile(4).over(BY_ID),
    "lag": _.s.lag().over(BY_ID),
    "lead with a default": _.n.lead(2, default=0).over(BY_ID),
    "first and last": _.n.first().over(BY_ID) - _.n.last().over(BY_ID),
    "nth": _.day.nth(2).over(BY_ID),
    "running sum": _.price.cumsum(order_by="id"),
    "running extremes": _.n.cummax(order_by="id") - _.n.cummin(group_by="g", order_by="id"),
    "running any": _.flag.cumany(order_by="id"),
    "moving mean": _.x.mean().over(ibis.window(order_by="id", preceding=3, following=1)),
    "moving deviation": _.x.std().over(ibis.trailing_window(5, group_by="k", order_by="id")),
    "moving correlation": _.x.corr(_.id, how="pop").over(ibis.window(order_by="id", preceding=9, following=9)),
    "range frame": _.count().over(ibis.range_window(order_by="n", preceding=5, following=5)),
    "frame of days": _.n.sum().over(ibis.trailing_range_window(ibis.interval(days=2), order_by="instant")),
    "share of the whole": _.u / _.u.sum(),
    "standard score": (_.x - _.x.mean()) / _.x.std(),
}

AGGREGATES = {
    "count": _.count(),
    "count where": _.s.count(where=_.flag),
    "distinct values": _.s.nunique(),
    "sum": _.n.sum(),
    "sum of decimals": _.price.sum(where=_.k > 1),
    "sum of booleans": _.flag.sum(),
    "mean": _.x.mean(),
    "mean of decimals": _.price.mean(),
    "min": _.s.min(),
    "max": _.ts.max(),
    "any and all": _.flag.any() & _.flag.notall(),
    "variance": _.x.var() + _.x.std(how="pop"),
    "covariance": _.x.cov(_.n) + _.x.corr(_.u, how="pop"),
    "kurtosis": _.x.kurtosis() + _.n.kurtosis(how="pop"),
    "median": _.n.median(),
    "median of dates": _.day.median(),
    "quantile": _.x.quantile(0.9),
    "quantiles": _.u.quantile([0.25, 0.75]),
    "mode": _.k.clip(upper=2).mode(),
    "argmin and argmax": _.id.argmin(_.x) + _.id.argmax(_.instant),
    "first": _.s.first(order_by="id"),
    "last with nulls": _.x.last(order_by=_.id.desc(), include_null=True),
    "arbitrary": _.g.arbitrary(),
    "collect": _.n.collect(order_by="id"),
    "collect distinct": _.k.collect(distinct=True).sort(),
    "group concat": _.s.group_concat("; ", order_by="id"),
    "bit aggregates": _.id.bit_and() + _.id.bit_or() + _.id.bit_xor(),
    "approximate count": _.k.approx_nunique() > 2,
    "approximate median": _.u.approx_median().between(0.2, 0.8),
    "builtin aggregate": product(_.u),
}


def pairs(t):
    return t.select("g", "k").filter(_.g < 4)


def local():
    return ibis.memtable({"g": [1, 2, 2, None], "note": ["one", "two", "again", "none"]}).cast({"g": "int32"})


RELATIONS = {
    "whole table": lambda t, d: t,
    "no rows": lambda t, d: t.filter(_.id < 0).select("id", "s", "price", "day", "ts"),
    "filter": lambda t, d: t.filter(_.price > 50, _.s.notnull(), _.day.between("2024-02-01", "2024-09-01")),
    "drop and rename": lambda t, d: d.drop("since").rename({'a "b"': "label"}),
    "selectors": lambda t, d: t.select(s.across(s.of_type("float64"), _ * 2)),
    "fill and drop nulls": lambda t, d: t.select("n", "s", "x").fill_null({"n": 0}).drop_null(["s"]),
    "distinct": lambda t, d: t.select("g", "flag").distinct(),
    "distinct on": lambda t, d: t.select("id", "g").distinct(on="id", keep="last"),
    "top": lambda t, d: t.order_by(_.price.desc(), "id").limit(7, offset=2).select("id"),
    "nulls first": lambda t, d: t.order_by(_.x.asc(nulls_first=True), "id").head(20).select("id"),
    "limit by a query": lambda t, d: d.order_by("g").limit(d.count() - 3),
    "value counts": lambda t, d: t.s.value_counts(),
    "top k": lambda t, d: t.k.clip(upper=3).topk(1),
    "having": lambda t, d: t.group_by("g").having(_.n.sum() > 0).agg(n=_.count()),
    "group by an expression": lambda t, d: t.group_by(month=_.day.truncate("M")).agg(total=_.price.sum()),
    "qualify": lambda t, d: t.filter(ibis.row_number().over(BY_ID) < 2).select("id"),
    **{
        f"{how} join": lambda t, d, how=how: t.select("id", "g").join(d, "g", how=how)
        for how in ("inner", "left", "right", "outer", "semi", "anti")
    },
    "cross join": lambda t, d: d.cross_join(d.view().select(h="g")),
    "inequality join": lambda t, d: t.join(d, [t.g < d.g, t.ts > d.since]).select("id", "label"),
    "self join": lambda t, d: t.join(v := t.view(), t.id == v.id + 1).select(t.id, step=t.n - v.n),
    "asof join": lambda t, d: t.select("id", at=_.ts).asof_join(d.select("label", at=_.since), "at"),
    "positional join": lambda t, d: d.join(t.select("id").order_by("id").limit(8), how="positional"),
    "union": lambda t, d: pairs(t).union(pairs(t)),
    "union distinct": lambda t, d: t.select("g").union(d.select("g"), distinct=True),
    "intersect": lambda t, d: t.select("g").intersect(d.select("g")),
    "difference all": lambda t, d: t.select("g").difference(d.select("g"), distinct=False),
    "in a subquery": lambda t, d: t.filter(_.g.isin(d.filter(_.g < 5).g)).select("id"),
    "scalar subquery": lambda t, d: t.filter(_.x > _.x.mean()).select("id", top=d.g.max().as_scalar()),
    "exists": lambda t, d: d.filter((t.g == d.g).any()),
    "correlated subquery": lambda t, d: d.filter(t.filter(t.g == d.g).n.mean() > 0),
    "unnest a column": lambda t, d: t.select("id", word=_.words.unnest()),
    "unnest with offsets": lambda t, d: t.select("id", "ns").unnest("ns", offset="at"),
    "unnest and keep empty": lambda t, d: t.select("id", "ns").unnest("ns", keep_empty=True),
    "unpack": lambda t, d: t.select("id", "st").unpack("st"),
    "pivot wider": lambda t, d: t.cast({"k": "string"}).pivot_wider(
        id_cols="g", names_from="k", values_from="n", values_agg="sum", names_sort=True
    ),
    "pivot longer": lambda t, d: t.select("id", "x", "u").pivot_longer(["x", "u"]),
    "info": lambda t, d: t.select("n", "s", "day").info(),
    "describe": lambda t, d: t.select("x", "u").describe(),
    "sample of all": lambda t, d: d.sample(1.0, seed=1),
    "memtable": lambda t, d: local().left_join(d, "g"),
    "a column": lambda t, d: d.label,
    "a scalar": lambda t, d: t.price.max(),
    "distinct rows": lambda t, d: pairs(t).nunique(),
    "a scalar of no rows": lambda t, d: t.filter(_.id < 0).n.sum(),
    "literals": lambda t, d: d.select(
        a=ibis.literal(decimal.Decimal("-1.50"), "decimal(5, 2)"),
        b=NOON,
        c=datetime.time(1, 2, 3, 400),
        d=ibis.literal(b"\x00'\xff"),
        e=ibis.literal({"a": 1, "b": [1.5]}, "struct<a: int32, b: array<float64>>"),
        f=ibis.null("date"),
        g=ibis.literal(2**63, "uint64"),
        h=math.nan,
    ),
}

EXPRESSIONS = {
    **{
        name: lambda t, d, value=value: t.select("id", value=value)
        for name, value in (NUMBERS | LOGIC | TEXT | TIMES | NESTED | WINDOWS).items()
    },
    **{name: lambda t, d, value=value: t.group_by("g").agg(value=value) for name, value in AGGREGATES.items()},
    **RELATIONS,
}
ORDERED = {"top", "nulls first", "limit by a query"}


@pytest.fixture(scope="module")
def oracle():
    backend = ibis.duckdb.connect(autoinstall_known_extensions=False, autoload_known_extensions=False)
    for name, query in TABLES.items():
        backend.raw_sql(f"CREATE TABLE {name} AS {query}")
    return backend


@pytest.fixture(scope="module")
def expressions(python_client, oracle, tmp_path_factory):
    """Returns a function from a name to its expression on Chevron and on DuckDB."""
    lake = tmp_path_factory.mktemp("ibis")
    for name in TABLES:
        oracle.con.table(name).write_parquet(str(lake / f"{name}.parquet"))
    with serving(lake) as server:
        con = ibis.chevron.connect(server.uri)
        tables = [[backend.table(name) for name in TABLES] for backend in (con, oracle)]
        yield lambda name: [EXPRESSIONS[name](*own) for own in tables]
        con.disconnect()


def comparable(value):
    """Keeps each value's type, and rounds floats to ten digits, since sums depend on the order of their terms."""
    if isinstance(value, dict):
        return {key: comparable(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [comparable(member) for member in value]
    return f"{value:.9e}" if isinstance(value, float) else repr(value)


def types_and_rows(result, ordered):
    if isinstance(result, pd.Series):
        result = result.to_frame()
    elif isinstance(result, pa.ChunkedArray):
        result = pa.table({"column": result})
    if isinstance(result, pd.DataFrame):
        types, rows = list(result.dtypes.items()), result.to_dict("records")
    elif isinstance(result, pa.Table):
        types, rows = result.schema, result.to_pylist()
    else:
        types, rows = type(result), [result]
    rows = [str(comparable(row)) for row in rows]
    return types, rows if ordered else sorted(rows)


def test_no_expression_is_hidden_by_a_namesake():
    families = NUMBERS, LOGIC, TEXT, TIMES, NESTED, WINDOWS, AGGREGATES, RELATIONS
    assert len(EXPRESSIONS) == sum(map(len, families))


@pytest.mark.filterwarnings("ignore:.*future.infer_string")
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_expression(expressions, name):
    own, other = expressions(name)
    ordered = name in ORDERED
    assert types_and_rows(own.to_pandas(), ordered) == types_and_rows(other.to_pandas(), ordered)
    assert types_and_rows(own.to_pyarrow(), ordered) == types_and_rows(other.to_pyarrow(), ordered)
