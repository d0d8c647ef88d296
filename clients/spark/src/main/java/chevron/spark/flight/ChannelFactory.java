package chevron.spark.flight;

import com.google.common.net.HostAndPort;
import com.google.common.primitives.Ints;
import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.TlsChannelCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import io.grpc.netty.shaded.io.netty.util.internal.logging.InternalLoggerFactory;
import io.grpc.netty.shaded.io.netty.util.internal.logging.JdkLoggerFactory;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** Opens gRPC channels. */
final class ChannelFactory {
    /** The server knows the connector by this, and sends it only the Arrow types that Spark has. */
    private static final String USER_AGENT = "chevron-spark";
    private static final Duration DEFAULT_CONNECT_TIMEOUT = Duration.ofSeconds(20);
    /** The shortest time between pings that gRPC allows. */
    private static final int PING_SECONDS = 10;

    static {
        // At the level DEBUG, this copy of Netty would write every header to Spark's log, and so the credentials.
        InternalLoggerFactory.setDefaultFactory(JdkLoggerFactory.INSTANCE);
    }

    private ChannelFactory() {
    }

    /** Returns how long a replica may take to accept a connection or to answer a ping. */
    static Duration patience(Connection connection) {
        return connection.timeout(Connection.CONNECT_TIMEOUT).orElse(DEFAULT_CONNECT_TIMEOUT);
    }

    static ManagedChannel open(URI address, Connection connection) {
        boolean isSecure = address.getScheme().equals(Connection.TLS_SCHEME);
        ChannelCredentials credentials = isSecure ? tls(connection) : InsecureChannelCredentials.create();
        HostAndPort peer = HostAndPort.fromString(address.getRawAuthority());
        NettyChannelBuilder builder;
        try {
            builder = NettyChannelBuilder.forAddress(peer.getHost(), peer.getPort(), credentials);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("cannot set up a channel to " + address + ": " + e.getMessage()
                    + "; certificates must be PEM text, and a key must be PKCS #8, as from openssl pkcs8 -topk8");
        }
        connection.option(Connection.HOSTNAME).ifPresent(builder::overrideAuthority);
        return builder.userAgent(USER_AGENT)
                .maxInboundMessageSize(maxMessageBytes(connection))
                .keepAliveTime(PING_SECONDS, TimeUnit.SECONDS)
                .keepAliveTimeout(patience(connection).toNanos(), TimeUnit.NANOSECONDS)
                .build();
    }

    private static int maxMessageBytes(Connection connection) {
        Integer bytes = connection.option(Connection.MAX_MESSAGE_BYTES).map(Ints::tryParse).orElse(null);
        if (bytes == null && connection.option(Connection.MAX_MESSAGE_BYTES).isPresent()) {
            throw new IllegalArgumentException(
                    "the option " + Connection.MAX_MESSAGE_BYTES + " must be a number of bytes under 2 GiB");
        }
        return Objects.requireNonNullElse(bytes, Integer.MAX_VALUE);
    }

    private static ChannelCredentials tls(Connection connection) {
        TlsChannelCredentials.Builder tls = TlsChannelCredentials.newBuilder();
        try {
            if (connection.option(Connection.SKIP_VERIFY).filter("true"::equalsIgnoreCase).isPresent()) {
                tls.trustManager(InsecureTrustManagerFactory.INSTANCE.getTrustManagers());
            } else if (connection.option(Connection.ROOT_CERTIFICATES).isPresent()) {
                tls.trustManager(pem(connection, Connection.ROOT_CERTIFICATES));
            }
            if (connection.option(Connection.PRIVATE_KEY).isPresent()) {
                tls.keyManager(pem(connection, Connection.CERTIFICATE_CHAIN), pem(connection, Connection.PRIVATE_KEY));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return tls.build();
    }

    private static InputStream pem(Connection connection, String option) {
        return new ByteArrayInputStream(connection.options().get(option).getBytes(StandardCharsets.UTF_8));
    }
}
