package chevron.spark.flight;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.MethodDescriptor;
import io.grpc.StatusException;
import io.grpc.stub.BlockingClientCall;
import io.grpc.stub.ClientCalls;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.spark.TaskContext;

/** The answers to one request. Waiting for one ends when the task is killed or the thread is interrupted. */
final class Call<T> implements AutoCloseable {
    /** Spark kills a task by setting a flag, which is checked this often. */
    static final long POLL_MILLISECONDS = 50;

    private final BlockingClientCall<?, T> call;

    /** A unary call is the same on the wire as a stream of one answer, so all methods are called as streams. */
    <R> Call(Channel channel, MethodDescriptor<R, T> method, CallOptions options, R request) {
        var stream = method.toBuilder().setType(MethodDescriptor.MethodType.SERVER_STREAMING).build();
        call = ClientCalls.blockingV2ServerStreamingCall(channel, stream, options, request);
    }

    /** Throws if the work of this thread is no longer wanted. */
    static void checkWanted() {
        if (TaskContext.get() != null) {
            TaskContext.get().killTaskIfInterrupted();
        }
        if (Thread.currentThread().isInterrupted()) {
            throw new CancellationException("interrupted while waiting for Chevron");
        }
    }

    /** Returns the next answer, or null after the last. */
    T next() {
        while (true) {
            checkWanted();
            try {
                return call.read(POLL_MILLISECONDS, TimeUnit.MILLISECONDS);
            } catch (StatusException e) {
                throw ChevronException.of(e.getStatus());
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            } catch (TimeoutException e) {
                continue;
            }
        }
    }

    /** Waits for the end of the call, and returns its last answer or null. */
    T last() {
        T last = null;
        for (T answer = next(); answer != null; answer = next()) {
            last = answer;
        }
        return last;
    }

    @Override
    public void close() {
        call.cancel("the result is no longer wanted", null);
        boolean wasInterrupted = Thread.interrupted();
        try {
            // gRPC frees the messages that it has received only as they are read.
            T unread;
            do {
                unread = call.read(POLL_MILLISECONDS, TimeUnit.MILLISECONDS);
            } while (unread != null);
        } catch (StatusException | TimeoutException e) {
            // A canceled call ends with an error.
        } catch (InterruptedException e) {
            wasInterrupted = true;
        }
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
