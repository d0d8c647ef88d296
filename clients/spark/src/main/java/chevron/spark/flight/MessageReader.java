package chevron.spark.flight;

import com.google.common.collect.Sets;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import io.grpc.MethodDescriptor;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.util.Set;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.MessageSerializer;

/**
 * Decodes FlightData. Protobuf's own decoder would put a body on the heap; this one moves it from the network's
 * buffers straight into the Arrow buffer where Spark reads it.
 */
final class MessageReader implements MethodDescriptor.Marshaller<MessageReader.Received>, AutoCloseable {
    /** An Arrow IPC message. Whoever takes it owns its body. */
    record Received(Message header, ArrowBuf body, long bytes) {
    }

    private final BufferAllocator allocator;
    /** The bodies that are decoded and not yet taken. */
    private final Set<ArrowBuf> held = Sets.newIdentityHashSet();

    MessageReader(BufferAllocator allocator) {
        this.allocator = allocator;
    }

    @Override
    public Received parse(InputStream input) {
        try {
            long bytes = input.available();
            byte[] header = {};
            ArrowBuf body = allocator.getEmpty();
            // Every field of FlightData is a tag, a length and that many bytes.
            for (int first = input.read(); first >= 0; first = input.read()) {
                int field = WireFormat.getTagFieldNumber(CodedInputStream.readRawVarint32(first, input));
                int length = CodedInputStream.readRawVarint32(input.read(), input);
                if (length < 0 || length > input.available()) {
                    throw new EOFException("a field is longer than its message");
                }
                switch (field) {
                    case Flight.FlightData.DATA_HEADER_FIELD_NUMBER -> header = input.readNBytes(length);
                    case Flight.FlightData.DATA_BODY_FIELD_NUMBER -> body = readBody(input, length);
                    default -> input.skipNBytes(length);
                }
            }
            return new Received(Message.getRootAsMessage(ByteBuffer.wrap(header)), body, bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private ArrowBuf readBody(InputStream input, int length) throws IOException {
        ArrowBuf body = allocator.buffer(length);
        held.add(body);
        ByteBuffer target = body.nioBuffer(0, length);
        // The channel is not closed, since gRPC closes its stream.
        ReadableByteChannel source = Channels.newChannel(input);
        while (target.hasRemaining()) {
            if (source.read(target) < 0) {
                throw new EOFException("a body is cut short");
            }
        }
        return body.writerIndex(length);
    }

    /** Returns the batch of a message, which the caller must close. */
    ArrowRecordBatch take(Received message) {
        try {
            ArrowRecordBatch batch = MessageSerializer.deserializeRecordBatch(message.header(), message.body());
            held.remove(message.body());
            return batch;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public InputStream stream(Received message) {
        throw new UnsupportedOperationException("the connector sends no batches");
    }

    @Override
    public void close() {
        held.forEach(ArrowBuf::close);
        held.clear();
    }
}
