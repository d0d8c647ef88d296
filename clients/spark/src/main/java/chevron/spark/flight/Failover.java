package chevron.spark.flight;

import com.google.common.collect.Iterables;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives work to whichever replica can do it. */
final class Failover {
    private static final Logger LOG = LoggerFactory.getLogger(Failover.class);

    private Failover() {
    }

    /** Tries each replica, from the preferred one on. Those that have lately been unreachable come last. */
    static <T> T run(Connection connection, int preferred, Function<Replica, T> work) {
        List<Replica> replicas = new ArrayList<>();
        connection.replicas().forEach(address -> replicas.add(Replica.of(address, connection)));
        Collections.rotate(replicas, -preferred);
        Map<Boolean, List<Replica>> suspect = replicas.stream().collect(Collectors.partitioningBy(Replica::isSuspect));

        StringBuilder failures = new StringBuilder("no Chevron replica could answer:");
        Status.Code code = Status.Code.UNAVAILABLE;
        for (Replica replica : Iterables.concat(suspect.get(false), suspect.get(true))) {
            try {
                return runOn(replica, work);
            } catch (ChevronException failure) {
                if (!failure.isOfOneReplica()) {
                    throw failure;
                }
                LOG.warn("The Chevron replica {} failed: {}", replica.address(), failure.getMessage());
                failures.append('\n').append(replica.address()).append(": ").append(failure.getMessage());
                code = failure.code();
            }
        }
        throw new ChevronException(code, failures.toString());
    }

    private static <T> T runOn(Replica replica, Function<Replica, T> work) {
        try {
            return work.apply(replica);
        } catch (ChevronException failure) {
            if (!replica.recover(failure)) {
                throw failure;
            }
        }
        return work.apply(replica);
    }
}
