package chevron.spark.flight;

import com.google.common.base.CharMatcher;
import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.common.cache.RemovalNotification;
import com.google.common.util.concurrent.Uninterruptibles;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ConnectivityState;
import io.grpc.Deadline;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.stub.MetadataUtils;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.arrow.flight.impl.Flight;
import org.apache.arrow.flight.impl.FlightServiceGrpc;

/** One server as one user sees it. All tasks of a JVM share its channel and its login. */
final class Replica {
    static final String AUTHORIZATION = "authorization";

    /** Long enough that the tasks of a stage do not each wait for a hung replica, and short enough for a restart. */
    private static final Duration SUSPICION = Duration.ofSeconds(30);

    /** Entries expire, so that tokens that are renewed every hour do not pile up. */
    private static final LoadingCache<Connection, Replica> SHARED = CacheBuilder.newBuilder()
            .expireAfterAccess(Duration.ofDays(1))
            .removalListener((RemovalNotification<Connection, Replica> old) -> old.getValue().disconnect())
            .build(CacheLoader.from(Replica::new));

    private final URI address;
    private final Connection connection;
    private final Object loginLock = new Object();
    private ManagedChannel channel;
    private String login;
    private boolean hasLoggedIn;
    private volatile long suspectUntil = System.nanoTime();

    private Replica(Connection connection) {
        this.address = connection.replicas().get(0);
        this.connection = connection;
    }

    static Replica of(URI address, Connection connection) {
        return SHARED.getUnchecked(new Connection(List.of(address), connection.options()));
    }

    URI address() {
        return address;
    }

    /** Returns whether the replica could not be reached a short while ago. */
    boolean isSuspect() {
        return System.nanoTime() - suspectUntil < 0;
    }

    /** Takes note of a failed call, and returns whether it may have failed only because the login has ended. */
    boolean recover(ChevronException failure) {
        if (failure.isUnreachable()) {
            suspectUntil = System.nanoTime() + SUSPICION.toNanos();
        }
        if (!failure.isUnauthenticated()) {
            return false;
        }
        synchronized (loginLock) {
            login = null;
            return hasLoggedIn;
        }
    }

    /** Starts a call, which the option named by timeout bounds. */
    <R, T> Call<T> call(MethodDescriptor<R, T> method, R request, Map<String, String> headers, String timeout) {
        Channel ready = connect();
        Map<String, String> all = connection.headers();
        all.putAll(headers);
        connection.option(Connection.USER).ifPresent(user -> all.put(AUTHORIZATION, logIn(ready, user)));
        return new Call<>(withHeaders(ready, all), method, deadline(timeout), request);
    }

    private CallOptions deadline(String timeout) {
        return connection.timeout(timeout).map(CallOptions.DEFAULT::withDeadlineAfter).orElse(CallOptions.DEFAULT);
    }

    private static Channel withHeaders(Channel channel, Map<String, String> headers) {
        Metadata metadata = new Metadata();
        headers.forEach((name, value) -> {
            // gRPC would drop such a header and log its value.
            if (!CharMatcher.inRange(' ', '~').matchesAllOf(value)) {
                throw new IllegalArgumentException("the value for the header " + name + " is not printable ASCII");
            }
            metadata.put(key(name), value);
        });
        return ClientInterceptors.intercept(channel, MetadataUtils.newAttachHeadersInterceptor(metadata));
    }

    private static Metadata.Key<String> key(String name) {
        return Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER);
    }

    /** Returns the token that stands for the password, which the server is slow to check. */
    private String logIn(Channel ready, String user) {
        synchronized (loginLock) {
            if (login != null) {
                return login;
            }
            String pair = user + ":" + connection.option(Connection.PASSWORD).orElse("");
            Map<String, String> headers = connection.headers();
            headers.put(AUTHORIZATION,
                    "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(StandardCharsets.UTF_8)));
            AtomicReference<Metadata> response = new AtomicReference<>(new Metadata());
            Channel capturing = ClientInterceptors.intercept(withHeaders(ready, headers),
                    MetadataUtils.newCaptureMetadataInterceptor(response, new AtomicReference<>()));
            try (var handshake = new Call<>(capturing, FlightServiceGrpc.getHandshakeMethod(),
                    deadline(Connection.QUERY_TIMEOUT), Flight.HandshakeRequest.getDefaultInstance())) {
                handshake.last();
            }
            login = Optional.ofNullable(response.get()).map(given -> given.get(key(AUTHORIZATION)))
                    .orElse(headers.get(AUTHORIZATION));
            hasLoggedIn = true;
            return login;
        }
    }

    /**
     * Waits until the channel is connected or has failed, when a call on it tells the cause. Pings find a replica
     * that hangs later on, but gRPC would wait forever for the greeting of one that hangs already.
     */
    private Channel connect() {
        ManagedChannel current = currentChannel();
        Duration patience = ChannelFactory.patience(connection);
        Deadline deadline = Deadline.after(patience.toNanos(), TimeUnit.NANOSECONDS);
        while (true) {
            ConnectivityState state = current.getState(true);
            if (state != ConnectivityState.IDLE && state != ConnectivityState.CONNECTING) {
                return current;
            }
            if (deadline.isExpired()) {
                throw new ChevronException(Status.Code.UNAVAILABLE,
                        "it accepted no connection within " + patience.toMillis() + " ms");
            }
            Call.checkWanted();
            CountDownLatch changed = new CountDownLatch(1);
            current.notifyWhenStateChanged(state, changed::countDown);
            Uninterruptibles.awaitUninterruptibly(changed, Call.POLL_MILLISECONDS, TimeUnit.MILLISECONDS);
        }
    }

    /** A channel that has failed is replaced, since it would wait for up to two minutes before it tried again. */
    private synchronized ManagedChannel currentChannel() {
        if (channel == null || channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
            disconnect();
            channel = ChannelFactory.open(address, connection);
        }
        return channel;
    }

    /** Calls that are under way go on. */
    private synchronized void disconnect() {
        if (channel != null) {
            channel.shutdown();
            channel = null;
        }
    }
}
