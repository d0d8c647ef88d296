package chevron.spark.flight;

import java.io.Serializable;
import java.net.URI;
import java.net.URISyntaxException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Where the replicas are and how to talk to them. Tasks carry it, and it keeps its secrets out of its text.
 *
 * @param options the options that {@link #knows}, with names in lower case
 */
public record Connection(List<URI> replicas, Map<String, String> options) implements Serializable {
    static final String USER = "user";
    static final String PASSWORD = "password";
    static final String TOKEN = "token";
    static final String AUTHORIZATION = "adbc.flight.sql.authorization_header";
    static final String ROOT_CERTIFICATES = "adbc.flight.sql.client_option.tls_root_certs";
    static final String CERTIFICATE_CHAIN = "adbc.flight.sql.client_option.mtls_cert_chain";
    static final String PRIVATE_KEY = "adbc.flight.sql.client_option.mtls_private_key";
    static final String SKIP_VERIFY = "adbc.flight.sql.client_option.tls_skip_verify";
    static final String HOSTNAME = "adbc.flight.sql.client_option.tls_override_hostname";
    static final String MAX_MESSAGE_BYTES = "adbc.flight.sql.client_option.with_max_msg_size";
    static final String CONNECT_TIMEOUT = "adbc.flight.sql.rpc.timeout_seconds.connect";
    static final String QUERY_TIMEOUT = "adbc.flight.sql.rpc.timeout_seconds.query";
    static final String FETCH_TIMEOUT = "adbc.flight.sql.rpc.timeout_seconds.fetch";
    static final String TLS_SCHEME = "grpc+tls";

    private static final String URL = "url";
    private static final String HEADER_PREFIX = "adbc.flight.sql.rpc.call_header.";
    private static final Set<String> SCHEMES = Set.of("grpc", "grpc+tcp", TLS_SCHEME);
    private static final Set<String> TLS_OPTIONS =
            Set.of(ROOT_CERTIFICATES, CERTIFICATE_CHAIN, PRIVATE_KEY, SKIP_VERIFY, HOSTNAME);
    private static final Set<String> OTHER_OPTIONS = Set.of(
            URL, USER, PASSWORD, TOKEN, AUTHORIZATION, MAX_MESSAGE_BYTES, CONNECT_TIMEOUT, QUERY_TIMEOUT,
            FETCH_TIMEOUT);

    /** Returns whether an option is one of a connection. */
    public static boolean knows(String option) {
        return OTHER_OPTIONS.contains(option) || TLS_OPTIONS.contains(option) || option.startsWith(HEADER_PREFIX);
    }

    /** Returns whether the value of an option is a credential. */
    public static boolean isSecret(String option) {
        return Set.of(PASSWORD, TOKEN, AUTHORIZATION, PRIVATE_KEY, HEADER_PREFIX + "authorization").contains(option);
    }

    /** Picks the options of a connection from some options, and checks them. */
    public static Connection of(Map<String, String> all) {
        Map<String, String> own = new HashMap<>(all);
        own.keySet().removeIf(option -> !knows(option));
        String urls = Objects.requireNonNullElse(own.remove(URL), "").strip();
        List<URI> replicas = Stream.of(urls.split("[,\\s]+")).map(Connection::address).toList();
        Connection connection = new Connection(replicas, Map.copyOf(own));
        connection.check();
        return connection;
    }

    private static URI address(String text) {
        // The text is not repeated, since it may have a password in it.
        String wanted = "the option url must list the replicas as grpc://HOST:PORT or grpc+tls://HOST:PORT, "
                + "with commas between them";
        URI uri;
        try {
            uri = new URI(text);
        } catch (URISyntaxException e) {
            throw new IllegalArgumentException(wanted);
        }
        if (!uri.isAbsolute() || !SCHEMES.contains(uri.getScheme()) || uri.getRawAuthority() == null
                || !uri.getRawAuthority().matches("[^@]+:\\d{1,5}") || uri.getRawQuery() != null) {
            throw new IllegalArgumentException(wanted);
        }
        return uri;
    }

    private void check() {
        boolean hasPlainReplica = replicas.stream().anyMatch(replica -> !replica.getScheme().equals(TLS_SCHEME));
        for (String option : options.keySet()) {
            if (hasPlainReplica && TLS_OPTIONS.contains(option)) {
                throw new IllegalArgumentException(
                        "the option " + option + " needs every url to start with grpc+tls://");
            }
            if (option.startsWith(HEADER_PREFIX + "chevron-")) {
                throw new IllegalArgumentException("the option " + option + " names a header that the connector sets");
            }
        }
        if (Stream.of(USER, TOKEN, AUTHORIZATION).filter(options::containsKey).count() > 1) {
            throw new IllegalArgumentException("give only one of the options user, token and " + AUTHORIZATION);
        }
        if (options.containsKey(CERTIFICATE_CHAIN) != options.containsKey(PRIVATE_KEY)) {
            throw new IllegalArgumentException("the options " + CERTIFICATE_CHAIN + " and " + PRIVATE_KEY
                    + " go together");
        }
        Stream.of(CONNECT_TIMEOUT, QUERY_TIMEOUT, FETCH_TIMEOUT).forEach(this::timeout);
    }

    Optional<String> option(String name) {
        return Optional.ofNullable(options.get(name));
    }

    /** Returns a timeout, or nothing if it is absent or 0. */
    Optional<Duration> timeout(String name) {
        String seconds = options.getOrDefault(name, "0");
        if (!seconds.matches("\\d{1,9}(\\.\\d+)?")) {
            throw new IllegalArgumentException(
                    "the option " + name + " must be a number of seconds, not \"" + seconds + "\"");
        }
        return Optional.of(Duration.ofNanos(Math.round(Double.parseDouble(seconds) * 1e9))).filter(d -> !d.isZero());
    }

    /** Returns the headers that the user wants on every call. */
    Map<String, String> headers() {
        Map<String, String> headers = new HashMap<>();
        options.forEach((option, value) -> {
            if (option.startsWith(HEADER_PREFIX)) {
                headers.put(option.substring(HEADER_PREFIX.length()), value);
            }
        });
        // A token that was read from a file ends in a line break.
        option(TOKEN).ifPresent(token -> headers.put(Replica.AUTHORIZATION, "Bearer " + token.strip()));
        option(AUTHORIZATION).ifPresent(value -> headers.put(Replica.AUTHORIZATION, value.strip()));
        return headers;
    }

    @Override
    public String toString() {
        return replicas.toString();
    }
}
