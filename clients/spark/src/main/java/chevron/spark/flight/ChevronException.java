package chevron.spark.flight;

import com.google.common.base.Throwables;
import io.grpc.Status;
import java.util.Objects;

/** A call that a replica refused, or that did not reach one. */
public final class ChevronException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final Status.Code code;

    ChevronException(Status.Code code, String message) {
        super(message);
        this.code = code;
    }

    /** Keeps only the text of the cause, since Spark sends the exception to the driver. */
    static ChevronException of(Status status) {
        String message = Objects.requireNonNullElse(status.getDescription(), status.getCode().name());
        if (status.getCause() != null) {
            message += ": " + Throwables.getRootCause(status.getCause());
        }
        return new ChevronException(status.getCode(), message);
    }

    /** Returns whether the statement names something that does not exist. */
    public boolean isNotFound() {
        return code == Status.Code.NOT_FOUND;
    }

    /** Returns whether the server objects to the statement's text or size. */
    public boolean isAboutStatement() {
        return code == Status.Code.INVALID_ARGUMENT || code == Status.Code.UNIMPLEMENTED
                || code == Status.Code.RESOURCE_EXHAUSTED;
    }

    boolean isUnauthenticated() {
        return code == Status.Code.UNAUTHENTICATED;
    }

    boolean isUnreachable() {
        return code == Status.Code.UNAVAILABLE || code == Status.Code.DEADLINE_EXCEEDED;
    }

    /** Returns whether another replica might do better, as opposed to a fault of the query, the data or the user. */
    boolean isOfOneReplica() {
        return switch (code) {
            case UNAVAILABLE, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED, CANCELLED, INTERNAL, UNKNOWN -> true;
            default -> false;
        };
    }

    Status.Code code() {
        return code;
    }
}
