package chevron.spark;

import chevron.spark.flight.Connection;
import com.google.common.primitives.Longs;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/**
 * The options that a data source and a catalog share. Tables with equal settings can be joined on the servers.
 *
 * @param partitions the most tasks of a scan
 * @param replicaRows the most rows that one replica reads for a join or an aggregate that cannot be split
 */
record Settings(Connection connection, int partitions, long replicaRows) {
    private static final int PARTITIONS_PER_REPLICA = 8;
    /** The server's limit. */
    private static final int MAX_PARTITIONS = 10_000;
    /** One server joins so many rows in seconds, which is less than it takes to send them to Spark. */
    private static final long DEFAULT_REPLICA_ROWS = 500_000_000;
    private static final Set<String> OPTIONS = Set.of("partitions", "replica_rows");

    /** Reads the options, and refuses any that is neither a setting nor among the others. */
    static Settings of(CaseInsensitiveStringMap options, Set<String> others) {
        List<String> unknown = options.keySet().stream()
                .filter(name -> !Connection.knows(name) && !OPTIONS.contains(name) && !others.contains(name))
                .sorted()
                .toList();
        if (!unknown.isEmpty()) {
            throw new IllegalArgumentException("unknown options " + unknown + "; docs/spark.md lists Chevron's");
        }
        Connection connection = Connection.of(options);
        int usual = Math.min(PARTITIONS_PER_REPLICA * connection.replicas().size(), MAX_PARTITIONS);
        return new Settings(connection, (int) number(options, "partitions", usual, 1, MAX_PARTITIONS),
                number(options, "replica_rows", DEFAULT_REPLICA_ROWS, 0, Long.MAX_VALUE));
    }

    private static long number(CaseInsensitiveStringMap options, String name, long usual, long least, long most) {
        Long value = Longs.tryParse(options.getOrDefault(name, Long.toString(usual)));
        if (value == null || value < least || value > most) {
            throw new IllegalArgumentException("the option " + name + " must be a whole number from " + least + " to "
                    + most + ", not \"" + options.get(name) + "\"");
        }
        return value;
    }
}
