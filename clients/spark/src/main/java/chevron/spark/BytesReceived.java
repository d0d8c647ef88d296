package chevron.spark;

import org.apache.spark.sql.connector.metric.CustomSumMetric;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;

/** The bytes that the replicas sent for a scan, as shown on Spark's SQL page. */
public final class BytesReceived extends CustomSumMetric {
    private static final String NAME = "bytesReceived";

    /** The count of one task. */
    record OfTask(long value) implements CustomTaskMetric {
        @Override
        public String name() {
            return NAME;
        }
    }

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public String description() {
        return "bytes received from Chevron";
    }
}
