import java.sql.*;
import java.util.Arrays;
import java.util.Locale;

/** Prints two cells of benchmark.py's tables. The arguments are a URL, "latency" or "export", and a query. */
public class JdbcBenchmark {
    static final int RUNS = 4000;

    interface Query {
        ResultSet run(long key) throws SQLException;
    }

    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0]);
                Statement plain = connection.createStatement();
                PreparedStatement prepared = connection.prepareStatement(args[2])) {
            if (args[1].equals("export")) {
                export(prepared);
                return;
            }
            double constant = median(key -> plain.executeQuery("SELECT 1"));
            double lookup = median(key -> {
                prepared.setLong(1, key);
                return prepared.executeQuery();
            });
            System.out.printf(Locale.ROOT, "%.2f | %.2f%n", constant, lookup);
        }
    }

    static double since(long start) {
        return (System.nanoTime() - start) / 1e6;
    }

    static double median(Query query) throws SQLException {
        double[] times = new double[RUNS];
        for (int run = 0; run < RUNS; run++) {
            long start = System.nanoTime();
            try (ResultSet rows = query.run(1 + 32 * (run * 7919 % 1000))) {
                if (!rows.next() || rows.next()) {
                    throw new AssertionError("expected one row");
                }
            }
            times[run] = since(start);
        }
        Arrays.sort(times);
        return times[RUNS / 2];
    }

    static void export(PreparedStatement statement) throws SQLException {
        long start = System.nanoTime();
        try (ResultSet rows = statement.executeQuery()) {
            double first = since(start);
            int columns = rows.getMetaData().getColumnCount();
            while (rows.next()) {
                for (int i = 1; i <= columns; i++) {
                    rows.getObject(i);
                }
            }
            System.out.printf(Locale.ROOT, "%.0f | %.0f%n", first, since(start));
        }
    }
}
