package chevron.spark;

import chevron.spark.flight.Connection;
import chevron.spark.flight.Download;
import chevron.spark.flight.Partition;
import chevron.spark.sql.Microseconds;
import chevron.spark.sql.Syntax;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.DecimalVector;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorLoader;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.connector.metric.CustomTaskMetric;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;
import org.apache.spark.sql.vectorized.ArrowColumnVector;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/** Gives Spark the batches of a partition, in the buffers in which they arrived. A batch lasts until the next. */
final class BatchReader implements PartitionReader<ColumnarBatch> {
    /** Spark reads every Arrow decimal through a BigDecimal. One of up to 18 digits is its low eight bytes. */
    private static final class ShortDecimals extends ArrowColumnVector {
        private final DecimalVector values;

        ShortDecimals(DecimalVector values) {
            super(values);
            this.values = values;
        }

        @Override
        public Decimal getDecimal(int row, int precision, int scale) {
            if (isNullAt(row)) {
                return null;
            }
            long unscaled = values.getDataBuffer().getLong((long) row * DecimalVector.TYPE_WIDTH);
            return Decimal.createUnsafe(unscaled, precision, scale);
        }
    }

    private final Connection connection;
    private final Partition partition;
    private final StructType schema;
    private final BufferAllocator allocator =
            ArrowUtils.rootAllocator().newChildAllocator("chevron", 0, Long.MAX_VALUE);
    private Download download;
    private VectorSchemaRoot vectors;
    private ColumnarBatch batch;

    BatchReader(Connection connection, Partition partition, StructType schema) {
        this.connection = connection;
        this.partition = partition;
        this.schema = schema;
    }

    /** This is not in the constructor, since Spark closes a reader only if that has returned. */
    private void start() {
        download = Download.start(connection, partition, allocator);
        List<Field> fields = download.schema().getFields().stream().map(Microseconds::relabel).toList();
        vectors = VectorSchemaRoot.create(new Schema(fields), allocator);
        batch = new ColumnarBatch(
                IntStream.range(0, schema.size()).mapToObj(this::column).toArray(ColumnVector[]::new));
    }

    private ColumnVector column(int i) {
        FieldVector vector = vectors.getVector(i);
        DataType sent = ArrowUtils.fromArrowField(vector.getField());
        StructField wanted = schema.apply(i);
        if (!DataType.equalsIgnoreNullability(sent, wanted.dataType())) {
            throw new IllegalStateException("the column " + Syntax.name(wanted.name()) + " arrived as "
                    + sent.simpleString() + ", not " + wanted.dataType().simpleString());
        }
        if (vector instanceof DecimalVector decimals && decimals.getPrecision() <= Decimal.MAX_LONG_DIGITS()) {
            return new ShortDecimals(decimals);
        }
        return new ArrowColumnVector(vector);
    }

    @Override
    public boolean next() {
        if (download == null) {
            start();
        }
        try (ArrowRecordBatch received = download.next()) {
            if (received == null) {
                return false;
            }
            new VectorLoader(vectors).load(received);
        }
        for (int i = 0; i < schema.size(); i++) {
            Microseconds.convert(vectors.getVector(i), download.schema().getFields().get(i), schema.apply(i).name());
        }
        batch.setNumRows(vectors.getRowCount());
        return true;
    }

    @Override
    public ColumnarBatch get() {
        return batch;
    }

    @Override
    public CustomTaskMetric[] currentMetricsValues() {
        return new CustomTaskMetric[] {new BytesReceived.OfTask(download == null ? 0 : download.bytes())};
    }

    @Override
    public void close() {
        if (vectors != null) {
            vectors.close();
        }
        if (download != null) {
            download.close();
        }
        allocator.close();
    }
}
