package chevron.spark.flight;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.grpc.Status;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.util.ArrayList;
import java.util.List;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.vector.ipc.ReadChannel;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;

/**
 * A server's answer to a request.
 *
 * @param rows an estimate for all partitions together, as is bytes
 * @param snapshot a token for the versions of the tables that the query reads
 * @param columns the statistics of each column, if they were asked for
 */
public record Plan(
        Request request, Schema schema, List<Partition> partitions, long rows, long bytes, String snapshot,
        JsonNode columns) {

    private static final ObjectMapper JSON = new ObjectMapper();

    static Plan of(Request request, Flight.FlightInfo info) {
        try {
            JsonNode about = JSON.readTree(info.getAppMetadata().toByteArray());
            if (!about.has("snapshot")) {
                throw new ChevronException(Status.Code.FAILED_PRECONDITION,
                        "the server is older than this connector, or the statement is not a query");
            }
            List<Partition> partitions = new ArrayList<>();
            for (Flight.FlightEndpoint endpoint : info.getEndpointList()) {
                int replica = JSON.readTree(endpoint.getAppMetadata().toByteArray()).path("replica").asInt();
                partitions.add(new Partition(endpoint.getTicket().getTicket().toByteArray(), replica));
            }
            Schema schema = MessageSerializer.deserializeSchema(
                    new ReadChannel(Channels.newChannel(info.getSchema().newInput())));
            return new Plan(request, schema, List.copyOf(partitions), info.getTotalRecords(), info.getTotalBytes(),
                    about.get("snapshot").asText(), about.path("columns"));
        } catch (IOException e) {
            throw new UncheckedIOException("cannot read the server's description of a query", e);
        }
    }

    /** Returns whether there are several partitions. */
    public boolean isSplit() {
        return partitions.size() > 1;
    }
}
