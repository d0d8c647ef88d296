package chevron.spark.flight;

import com.google.protobuf.Any;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.flight.impl.FlightServiceGrpc;
import org.apache.arrow.flight.sql.impl.FlightSql;

/**
 * A query, and how it is to be split.
 *
 * @param partitions the most partitions
 * @param partial whether each partition may compute the topmost aggregate or limit of its own rows
 * @param snapshots tokens of earlier plans, whose tables are to be read at the same versions
 * @param statistics whether the plan is to describe the values of its columns
 */
public record Request(
        Connection connection, String sql, int partitions, boolean partial, List<String> snapshots,
        boolean statistics) {

    /** Returns a request for the current result of a query, in one piece. */
    public static Request whole(Connection connection, String sql) {
        return new Request(connection, sql, 1, false, List.of(), false);
    }

    /** Returns the same request for another query. */
    public Request withSql(String other) {
        return new Request(connection, other, partitions, partial, snapshots, statistics);
    }

    /** Has a replica plan the query, which runs nothing. */
    public Plan plan() {
        FlightSql.CommandStatementQuery query = FlightSql.CommandStatementQuery.newBuilder().setQuery(sql).build();
        Flight.FlightDescriptor descriptor = Flight.FlightDescriptor.newBuilder()
                .setType(Flight.FlightDescriptor.DescriptorType.CMD)
                .setCmd(Any.pack(query).toByteString())
                .build();
        return Failover.run(connection, 0, replica -> {
            try (Call<Flight.FlightInfo> call = replica.call(
                    FlightServiceGrpc.getGetFlightInfoMethod(), descriptor, headers(), Connection.QUERY_TIMEOUT)) {
                return Plan.of(this, call.last());
            }
        });
    }

    private Map<String, String> headers() {
        Map<String, String> headers = new HashMap<>();
        headers.put("chevron-partitions", Integer.toString(partitions));
        headers.put("chevron-partial", Boolean.toString(partial));
        headers.put("chevron-statistics", Boolean.toString(statistics));
        // One address may be a load balancer, with any number of replicas behind it.
        if (connection.replicas().size() > 1) {
            headers.put("chevron-replicas", Integer.toString(connection.replicas().size()));
        }
        if (!snapshots.isEmpty()) {
            headers.put("chevron-snapshot", String.join(",", snapshots));
        }
        return headers;
    }
}
