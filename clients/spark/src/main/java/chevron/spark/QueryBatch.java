package chevron.spark;

import chevron.spark.flight.Connection;
import chevron.spark.flight.Partition;
import chevron.spark.flight.Plan;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** The tasks of a planned query. Spark runs equal batches once, and reuses their shuffle or broadcast. */
record QueryBatch(Plan plan, StructType schema) implements Batch {
    private record Readers(Connection connection, StructType schema) implements PartitionReaderFactory {
        @Override
        public boolean supportColumnarReads(InputPartition partition) {
            return true;
        }

        @Override
        public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
            return new BatchReader(connection, (Partition) partition, schema);
        }

        @Override
        public PartitionReader<InternalRow> createReader(InputPartition partition) {
            throw new UnsupportedOperationException("Chevron's partitions are read as columnar batches");
        }
    }

    @Override
    public InputPartition[] planInputPartitions() {
        return plan.partitions().toArray(InputPartition[]::new);
    }

    @Override
    public PartitionReaderFactory createReaderFactory() {
        return new Readers(plan.request().connection(), schema);
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof QueryBatch batch && plan.request().equals(batch.plan.request());
    }

    @Override
    public int hashCode() {
        return plan.request().hashCode();
    }
}
