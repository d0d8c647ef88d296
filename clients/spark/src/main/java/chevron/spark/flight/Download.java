package chevron.spark.flight;

import com.google.protobuf.ByteString;
import io.grpc.Status;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.TaskContext;

/**
 * The batches of one partition.
 *
 * <p>Two replicas may give the rows in different orders, so a stream cannot be resumed. If it breaks before any row
 * has been handed on, another replica starts over. After that the task fails, and Spark starts over.
 */
public final class Download implements AutoCloseable {
    /** So much is received before any of it is handed on. Most aggregates then survive a replica within one task. */
    private static final long READ_AHEAD_BYTES = 4 << 20;

    private final Replica replica;
    private final MessageReader reader;
    private final Call<MessageReader.Received> call;
    private final Queue<MessageReader.Received> ahead = new ArrayDeque<>();
    private Schema schema;
    private long bytes;

    private Download(Replica replica, Partition partition, BufferAllocator allocator) {
        this.replica = replica;
        reader = new MessageReader(allocator);
        var doGet = FlightServiceGrpc.getDoGetMethod();
        Flight.Ticket ticket = Flight.Ticket.newBuilder().setTicket(ByteString.copyFrom(partition.ticket())).build();
        call = replica.call(doGet.toBuilder(doGet.getRequestMarshaller(), reader).build(), ticket, Map.of(),
                Connection.FETCH_TIMEOUT);
    }

    /** Starts to read a partition. Each further attempt of a task begins at the next replica. */
    public static Download start(Connection connection, Partition partition, BufferAllocator allocator) {
        int attempt = TaskContext.get() == null ? 0 : TaskContext.get().attemptNumber();
        return Failover.run(connection, partition.replica() + attempt, replica -> {
            Download download = new Download(replica, partition, allocator);
            try {
                download.readAhead();
                return download;
            } catch (RuntimeException e) {
                download.close();
                throw e;
            }
        });
    }

    private void readAhead() {
        MessageReader.Received first = receive();
        if (first == null || first.header().headerType() != MessageHeader.Schema) {
            throw new ChevronException(Status.Code.INTERNAL, "the result does not start with a schema");
        }
        schema = MessageSerializer.deserializeSchema(first.header());
        while (bytes < READ_AHEAD_BYTES) {
            MessageReader.Received message = receive();
            if (message == null) {
                return;
            }
            ahead.add(message);
        }
    }

    private MessageReader.Received receive() {
        MessageReader.Received message = call.next();
        if (message != null) {
            bytes += message.bytes();
        }
        return message;
    }

    public Schema schema() {
        return schema;
    }

    /** Returns how many bytes have been received. */
    public long bytes() {
        return bytes;
    }

    /** Returns the next batch, which the caller must close, or null after the last. */
    public ArrowRecordBatch next() {
        try {
            MessageReader.Received message = ahead.isEmpty() ? receive() : ahead.remove();
            return message == null ? null : reader.take(message);
        } catch (ChevronException failure) {
            replica.recover(failure);
            throw new ChevronException(failure.code(), replica.address() + ": " + failure.getMessage());
        }
    }

    @Override
    public void close() {
        call.close();
        reader.close();
    }
}
