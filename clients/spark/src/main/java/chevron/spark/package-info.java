/**
 * Chevron as a data source and a catalog of Spark.
 *
 * <p>Spark first plans each table as a {@link chevron.spark.TableScan}. {@link chevron.spark.PushDownRule} then
 * replaces as much of the plan as it can by {@link chevron.spark.QueryScan}s, whose partitions the replicas compute.
 */
package chevron.spark;
