/**
 * Writes Spark's logical plans as Chevron's SQL.
 *
 * <p>Each class is a list of what means the same in both dialects, and throws {@link chevron.spark.sql.NotPushable}
 * for all else. The SQL for an expression always has exactly the type that Spark gives the expression, so no operator
 * depends on Chevron's implicit casts.
 */
package chevron.spark.sql;
