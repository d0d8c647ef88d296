"""Spark's filters as SQL. Names are quoted and values are parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa
from pyspark.sql import datasource as spark

from .columns import Column

TEMPLATES = {
    spark.IsNull: "{column} IS NULL",
    spark.IsNotNull: "{column} IS NOT NULL",
    spark.EqualTo: "{column} = {values}",
    spark.EqualNullSafe: "{column} IS NOT DISTINCT FROM {values}",
    spark.GreaterThan: "{column} > {values}",
    spark.GreaterThanOrEqual: "{column} >= {values}",
    spark.LessThan: "{column} < {values}",
    spark.LessThanOrEqual: "{column} <= {values}",
    spark.In: "{column} IN ({values})",
    spark.StringStartsWith: "starts_with({column}, {values})",
    spark.StringEndsWith: "ends_with({column}, {values})",
    spark.StringContains: "contains({column}, {values})",
}


@dataclass(frozen=True)
class Condition:
    sql: str
    parameters: list[pa.Scalar]


def translate(wanted: spark.Filter, columns: Mapping[str, Column]) -> Condition | None:
    """Returns the condition that keeps exactly the rows of a filter, or None to leave it to Spark."""
    if isinstance(wanted, spark.Not):
        negated = translate(wanted.child, columns)
        return negated and Condition(f"NOT ({negated.sql})", negated.parameters)
    if type(wanted) not in TEMPLATES:
        return None
    # Each of these filters has a path and, unless it tests for NULL, a value. Spark gives them no common type.
    path, *values = vars(wanted).values()
    if isinstance(wanted, spark.In) and not (values := list(wanted.value)):
        return None
    column = columns.get(path[0]) if len(path) == 1 else None
    if column is None or not column.comparable:
        return None
    parameters = [pa.scalar(value, column.type) for value in values]
    return Condition(TEMPLATES[type(wanted)].format(column=column.sql, values=", ".join("?" * len(values))), parameters)
