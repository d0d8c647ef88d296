package chevron.spark.flight;

import org.apache.spark.sql.connector.read.InputPartition;

/**
 * A share of a query's rows, which any replica can read.
 *
 * @param replica the position of the replica that gets this share each time, and so has it in its cache
 */
public record Partition(byte[] ticket, int replica) implements InputPartition {
}
