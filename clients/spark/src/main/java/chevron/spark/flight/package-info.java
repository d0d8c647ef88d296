/**
 * A Flight SQL client for a set of replicas. It plans a query as partitions, by the headers of docs/partitions.md, and
 * reads each from whichever replica answers.
 */
package chevron.spark.flight;
