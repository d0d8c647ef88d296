import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.sql.*;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Calendar;
import java.util.List;
import java.util.Objects;
import java.util.TimeZone;

/** What a JDBC tool asks of a server, over the lake of conftest.py. */
public class JdbcChecks {
    static final Calendar UTC = Calendar.getInstance(TimeZone.getTimeZone("UTC"));

    public static void main(String[] args) throws Exception {
        if (args[0].equals("login")) {
            Arrays.stream(args).skip(1).map(JdbcChecks::login).toList().forEach(System.out::println);
            return;
        }
        if (args[0].equals("writes")) {
            try (Connection writer = DriverManager.getConnection(args[1]);
                    Connection reader = DriverManager.getConnection(args[1])) {
                writes(writer, reader);
            }
            System.out.println("passed");
            return;
        }
        try (Connection connection = DriverManager.getConnection(args[1])) {
            plainMetadata(connection.getMetaData());
            catalog(connection.getMetaData());
            getters(connection);
            try (Statement statement = connection.createStatement()) {
                statement.execute("SET TimeZone = 'Asia/Tokyo'");
            }
            getters(connection);
            parameters(connection);
            numbers(connection);
            scripts(connection);
            timeParameter(connection);
            nestedTimes(connection);
            arrays(connection);
            scratchSpace(connection);
            cancel(connection);
        }
        if (TimeZone.getDefault().hasSameRules(UTC.getTimeZone())) {
            timestampsInUtc(args[1] + "&jvmTimeZone=UTC");
        }
        Connection withCatalog = DriverManager.getConnection(args[1] + "&catalog=chevron");
        expect(List.of("1"), query(withCatalog, "SELECT 1"));
        try {
            withCatalog.close();
        } catch (SQLException e) {
            // The driver closes the session again after it has closed its own channel.
            expect("Channel shutdown invoked", e.getMessage());
        }
        System.out.println("passed");
    }

    static String login(String url) {
        try (Connection connection = DriverManager.getConnection(url)) {
            return query(connection, "SELECT current_user").get(0) + " " + column(connection.getMetaData().getTables(null, null, "%", null), "TABLE_NAME");
        } catch (SQLException e) {
            return e + " " + e.getCause();
        }
    }

    static void expect(Object want, Object got) {
        if (!Objects.deepEquals(want, got)) {
            throw new AssertionError("got " + got + ", want " + want);
        }
    }

    static List<String> column(ResultSet rows, String name) throws SQLException {
        try (rows) {
            List<String> values = new ArrayList<>();
            while (rows.next()) {
                values.add(name == null ? rows.getString(1) : rows.getString(name));
            }
            return values;
        }
    }

    static List<String> query(Connection connection, String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            return column(statement.executeQuery(sql), null);
        }
    }

    /** Calls every method that takes no argument. Those that the driver lacks must be all that fail. */
    static void plainMetadata(DatabaseMetaData meta) throws Exception {
        for (Method method : DatabaseMetaData.class.getMethods()) {
            try {
                if (method.getParameterCount() == 0 && method.invoke(meta) instanceof ResultSet rows) {
                    column(rows, null);
                }
            } catch (InvocationTargetException e) {
                if (!(e.getCause() instanceof UnsupportedOperationException || e.getCause() instanceof SQLFeatureNotSupportedException)) {
                    throw new AssertionError(method.getName(), e.getCause());
                }
            }
        }
        expect("Chevron", meta.getDatabaseProductName());
        expect("\"", meta.getIdentifierQuoteString());
        expect(true, meta.isReadOnly() && meta.supportsFullOuterJoins() && meta.supportsUnionAll() && meta.supportsSubqueriesInExists());
        expect(true, meta.supportsResultSetType(ResultSet.TYPE_FORWARD_ONLY) && meta.getStringFunctions().contains("upper"));
        expect(true, meta.supportsTransactionIsolationLevel(Connection.TRANSACTION_READ_COMMITTED));
        expect(false, meta.supportsTransactions() || meta.supportsConvert(Types.INTEGER, Types.VARCHAR));
    }

    static void catalog(DatabaseMetaData meta) throws SQLException {
        expect(List.of("chevron", "temp"), column(meta.getCatalogs(), "TABLE_CAT"));
        expect(List.of("main", "system"), column(meta.getSchemas("chevron", null), "TABLE_SCHEM"));
        expect(List.of("customers", "kinds", "orders", "salaries"), column(meta.getTables("chevron", "main", "%", new String[] {"TABLE"}), "TABLE_NAME"));
        expect(List.of(), column(meta.getTables(null, null, "%", new String[] {"VIEW"}), "TABLE_NAME"));
        expect(24, column(meta.getColumns(null, null, "kinds", null), "COLUMN_NAME").size());
        try (ResultSet total = meta.getColumns(null, "main", "orders", "total")) {
            total.next();
            expect(List.of(Types.DECIMAL, 10, 2), List.of(total.getInt("DATA_TYPE"), total.getInt("COLUMN_SIZE"), total.getInt("DECIMAL_DIGITS")));
        }
        for (ResultSet none : List.of(
                meta.getPrimaryKeys(null, null, "orders"), meta.getImportedKeys(null, null, "orders"), meta.getExportedKeys(null, null, "orders"),
                meta.getCrossReference(null, null, "customers", null, null, "orders"), meta.getIndexInfo(null, null, "orders", false, true),
                meta.getProcedures(null, null, "%"), meta.getFunctions(null, null, "%"), meta.getUDTs(null, null, "%", null))) {
            expect(List.of(), column(none, null));
        }
    }

    static void timestampsInUtc(String url) throws SQLException {
        try (Connection connection = DriverManager.getConnection(url);
                Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("FROM kinds")) {
            row.next();
            expect(Timestamp.valueOf("2024-02-29 13:14:15.123456"), row.getTimestamp("moment", UTC));
            expect(Timestamp.valueOf("2024-02-29 13:14:15.123456"), row.getTimestamp("moment"));
        }
    }

    static void getters(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement(); ResultSet row = statement.executeQuery("FROM kinds")) {
            row.next();
            expect(true, row.getBoolean("flag"));
            expect(List.of((byte) -8, (short) -16, -32, -9007199254740993L), List.of(row.getByte("tiny"), row.getShort("small"), row.getInt("int"), row.getLong("big")));
            expect("[255, 65535, 4294967295, 18446744073709551615]",
                    List.of(row.getObject("utiny"), row.getObject("usmall"), row.getObject("uint"), row.getObject("ubig")).toString());
            expect(List.of(1.5f, 2.25), List.of(row.getFloat("real"), row.getDouble("dbl")));
            expect(List.of(new BigDecimal("-12.34"), new BigDecimal("12345678901234567890.123")), List.of(row.getBigDecimal("price"), row.getBigDecimal("wide")));
            expect("héllo 世界", row.getString("text"));
            expect(new byte[] {0, -1}, row.getBytes("bytes"));
            expect("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", row.getString("uuid"));
            expect("2024-02-29", row.getDate("day").toString());
            expect("2024-02-29T13:14:15.123456", row.getString("moment"));
            expect(Types.VARCHAR, row.getMetaData().getColumnType(row.findColumn("moment")));
            expect(List.of("2024-02-29 13:14:15+00", "13:14:15.5"), List.of(row.getObject("instant"), row.getObject("clock")));
            expect("P1M2DT3S", row.getString("span"));
            expect(new Object[] {1, null, 3}, row.getArray("list").getArray());
            expect("{\"a\":1,\"b\":\"x\"}", row.getObject("struct").toString());
            expect("{\"k\":1}", row.getObject("map").toString());
            ResultSetMetaData columns = row.getMetaData();
            int price = row.findColumn("price");
            expect(List.of("price", 9, 2), List.of(columns.getColumnLabel(price), columns.getPrecision(price), columns.getScale(price)));
            row.next();
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                expect(null, row.getObject(i));
            }
        }
    }

    static void parameters(Connection connection) throws SQLException {
        String sql = "SELECT id FROM orders WHERE id >= ? AND customer_id = ? AND total = ? AND day = ? AND placed = ? AND note IS NOT DISTINCT FROM ?";
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            expect(6, statement.getParameterMetaData().getParameterCount());
            for (int id : new int[] {7, 5}) {
                statement.setLong(1, 0);
                statement.setInt(2, id);
                statement.setBigDecimal(3, new BigDecimal("1.25").multiply(new BigDecimal(id)));
                statement.setDate(4, Date.valueOf("2024-01-0" + (id + 1)));
                statement.setTimestamp(5, Timestamp.valueOf("2024-01-01 00:0" + id + ":00"));
                statement.setString(6, id == 5 ? null : "note 7");
                expect(List.of("" + id), column(statement.executeQuery(), "id"));
            }
        }
    }

    /** Runs a query with one parameter, which setObject hands to the setter of its class. */
    static String answer(Connection connection, String sql, Object value) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            statement.setObject(1, value);
            return String.join(" ", column(statement.executeQuery(), null));
        }
    }

    static void expectRefusal(Connection connection, String sql, Object value, String cause) {
        try {
            throw new AssertionError(sql + " gave " + answer(connection, sql, value) + " for " + value);
        } catch (SQLException | RuntimeException e) {
            if (!(e + " " + e.getCause()).contains(cause)) {
                throw new AssertionError(sql, e);
            }
        }
    }

    /** A parameter must give what its value gives when it is written into the query. */
    static void numbers(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute("CREATE TEMP TABLE small_keys AS SELECT range AS id FROM range(10)");
            statement.execute("CREATE TEMP TABLE large_keys AS SELECT 9007199254740992 + range AS id FROM range(10)");
        }
        List<Object> ordinary = List.of(7, 200, -70000, (short) 3, 7L, 4294967303L, 0.9, 7.5, 8.75, 7.0, 2.5f,
                new BigDecimal("8.75"), new BigDecimal("8.750"), new BigDecimal("0.1"), new BigDecimal("7"));
        List<Object> large = List.of(9007199254740993L, -9007199254740993L, Long.MAX_VALUE);
        List<String> comparisons = List.of("kinds WHERE tiny < ?", "kinds WHERE utiny > ?", "customers WHERE id = ?",
                "orders WHERE id = ?", "orders WHERE ? > id", "orders WHERE id BETWEEN 3 AND ?", "orders WHERE id IN (1, ?)",
                "orders WHERE total = ?", "orders WHERE total <= ?", "kinds WHERE real < ?", "small_keys WHERE id >= ?",
                "(WITH c AS MATERIALIZED (SELECT id AS k FROM orders UNION ALL FROM small_keys) FROM c WHERE k = ?)",
                "customers WHERE EXISTS (FROM orders WHERE orders.id = ?)");
        for (String from : comparisons) {
            sameAsLiterals(connection, "SELECT count(*) FROM " + from, ordinary);
            sameAsLiterals(connection, "SELECT count(*) FROM " + from, large);
        }
        for (String sql : List.of("SELECT sum(id * ?)::DECIMAL(38, 4) FROM orders", "SELECT sum(total + ?)::DECIMAL(38, 4) FROM orders",
                "SELECT max(coalesce(tiny, ?))::DECIMAL(38, 4) FROM kinds", "SELECT count(*) > 0 FROM orders HAVING sum(id) > ?")) {
            sameAsLiterals(connection, sql, ordinary);
        }
        for (String sql : List.of("SELECT count(*) FROM kinds WHERE big = ?", "SELECT count(*) FROM large_keys WHERE id > ?", "SELECT ?::BIGINT")) {
            sameAsLiterals(connection, sql, large);
        }
        for (String from : List.of("large_keys WHERE id > ?", "(FROM small_keys UNION ALL FROM large_keys) WHERE id < ?::DOUBLE")) {
            sameAsLiterals(connection, "SELECT count(*) FROM " + from, ordinary);
        }
        for (String sql : List.of("SELECT id FROM orders ORDER BY id LIMIT ?", "SELECT substr('abcdefghij', ?)", "SELECT round(1 / 3, ?)")) {
            sameAsLiterals(connection, sql, List.of(3, 7L));
        }
        expect("1", answer(connection, "SELECT count(*) FROM kinds WHERE wide = ?", new BigDecimal("12345678901234567890.123")));
        expectRefusal(connection, "SELECT max(id) + ? FROM orders", 9007199254740993L, "may have rounded it");
        expectRefusal(connection, "SELECT count(*) FROM orders WHERE id = ?", "7", "not yet supported");

        String lookUp = "EXPLAIN (ANALYZE, FORMAT json) FROM orders WHERE id = ?";
        try (PreparedStatement statement = connection.prepareStatement(lookUp)) {
            statement.setLong(1, 4294967303L);
            try (ResultSet plan = statement.executeQuery()) {
                plan.next();
                String json = plan.getString(plan.getMetaData().getColumnCount());
                expect(false, json.replace(" ", "").contains("\"rows_read\":1000"));
            }
        }
        try (Statement statement = connection.createStatement();
                PreparedStatement stale = connection.prepareStatement("FROM small_keys WHERE id = ?")) {
            statement.execute("CREATE OR REPLACE TEMP TABLE small_keys AS FROM large_keys");
            stale.setLong(1, 9007199254740993L);
            try {
                throw new AssertionError("a rounded key found " + column(stale.executeQuery(), null));
            } catch (SQLException | RuntimeException e) {
                expect(true, (e + " " + e.getCause()).contains("may have rounded it"));
            }
            statement.execute("DROP TABLE small_keys; DROP TABLE large_keys");
        }
    }

    static void sameAsLiterals(Connection connection, String sql, List<Object> values) throws SQLException {
        for (Object value : values) {
            String written = sql.replace("?", "(" + value + ")");
            expect(written + ": " + String.join(" ", query(connection, written)), written + ": " + answer(connection, sql, value));
        }
    }

    static void scripts(Connection connection) throws SQLException {
        String script = "SET TimeZone = 'UTC'; CREATE OR REPLACE TEMP VIEW answer AS SELECT 42 AS a, 'x' AS b; FROM answer";
        try (Statement statement = connection.createStatement(); PreparedStatement prepared = connection.prepareStatement(script)) {
            expect(true, statement.execute(script));
            for (ResultSet rows : List.of(statement.getResultSet(), prepared.executeQuery())) {
                rows.next();
                expect(List.of(2, 42, "x"), List.of(rows.getMetaData().getColumnCount(), rows.getObject("a"), rows.getObject("b")));
            }
            expect(false, statement.execute("SELECT 1; DROP VIEW answer"));
        }
    }

    static void timeParameter(Connection connection) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement("SELECT ?::TIME::VARCHAR")) {
            statement.setTime(1, Time.valueOf("13:14:15"));
            expect(List.of("13:14:15"), column(statement.executeQuery(), null));
        }
    }

    static void arrays(Connection connection) throws SQLException {
        String sql = "SELECT count(*) FROM (SELECT range::INTEGER AS id FROM range(10)) WHERE list_contains(?, id)";
        Object[][] cases = {{"INTEGER", 7, "1"}, {"BIGINT", 7L, "1"}, {"BIGINT", 4294967303L, "0"}, {"DOUBLE", 7.5, "0"}};
        for (Object[] each : cases) {
            try (PreparedStatement statement = connection.prepareStatement(sql)) {
                statement.setArray(1, connection.createArrayOf((String) each[0], new Object[] {each[1]}));
                expect(List.of(each[2]), column(statement.executeQuery(), null));
            }
        }
    }

    static void nestedTimes(Connection connection) throws SQLException {
        String sql = "SELECT [moment::TIMESTAMP_S, NULL], {'n': 1, 'at': [instant]}, MAP {'k': clock} FROM kinds LIMIT 1";
        try (Statement statement = connection.createStatement(); ResultSet row = statement.executeQuery(sql)) {
            row.next();
            try (ResultSet elements = row.getArray(1).getResultSet()) {
                elements.next();
                expect(Timestamp.valueOf("2024-02-29 13:14:15"), elements.getTimestamp(1));
            }
            expect("{\"n\":1,\"at\":[\"2024-02-29 13:14:15+00\"]}", row.getObject(2).toString());
            expect("{\"k\":\"13:14:15.5\"}", row.getObject(3).toString());
        }
    }

    static void scratchSpace(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            expect(3, statement.executeUpdate("CREATE TEMP TABLE few AS FROM range(3)"));
            expect(false, statement.execute("CREATE TEMP VIEW doubled AS SELECT range * 2 FROM few"));
            expect(List.of("0", "2", "4"), query(connection, "FROM doubled"));
            expect(List.of("doubled", "few"), column(connection.getMetaData().getTables("temp", null, null, null), "TABLE_NAME"));
            expect(0, statement.executeUpdate("DROP VIEW doubled"));
            try {
                statement.executeQuery("FROM doubled");
                throw new AssertionError("a dropped view was read");
            } catch (SQLException e) {
                expect(true, e.getMessage().contains("there is no table"));
            }
        }
    }

    /** Over an empty lake that is writable. */
    static void writes(Connection writer, Connection reader) throws SQLException {
        expect(false, writer.getMetaData().isReadOnly());
        String all = "SELECT concat_ws(' ', id, price, note) FROM t ORDER BY id";
        try (Statement statement = writer.createStatement()) {
            expect(0, statement.executeUpdate("CREATE TABLE t (id BIGINT NOT NULL, price DECIMAL(18, 2), note TEXT)"));
            try (PreparedStatement insert = writer.prepareStatement("INSERT INTO t VALUES (?, ?, ?)")) {
                expect(List.of(), query(reader, all));
                for (long id : new long[] {1, 2, Long.MAX_VALUE}) {
                    insert.setLong(1, id);
                    insert.setBigDecimal(2, new BigDecimal("1234567890123456.78"));
                    insert.setString(3, "it's");
                    insert.addBatch();
                }
                expect(3, Arrays.stream(insert.executeBatch()).sum());
                insert.setLong(1, 3);
                insert.setNull(2, Types.DECIMAL);
                insert.setNull(3, Types.VARCHAR);
                expect(1, insert.executeUpdate());
            }
            expect(false, statement.execute("UPDATE t SET price = 1 WHERE id < 3"));
            expect(2, statement.getUpdateCount());
            expect(0, statement.executeUpdate("DELETE FROM t WHERE id = 4"));
            List<String> committed = List.of("1 1.00 it's", "2 1.00 it's", "3", Long.MAX_VALUE + " 1234567890123456.78 it's");
            expect(committed, query(reader, all));

            statement.execute("BEGIN");
            expect(4, statement.executeUpdate("DELETE FROM t"));
            expect(List.of(), query(writer, all));
            expect(committed, query(reader, all));
            statement.execute("ROLLBACK");
            statement.execute("BEGIN");
            expect(3, statement.executeUpdate("DELETE FROM t WHERE id <> 3"));
            statement.execute("COMMIT");
            expect(List.of("3"), query(reader, all));
        }
    }

    static void cancel(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            ResultSet endless = statement.executeQuery("FROM range(1000000000000000)");
            expect(true, endless.next());
            statement.cancel();
        }
        try (Statement statement = connection.createStatement()) {
            statement.setQueryTimeout(1);
            column(statement.executeQuery("SELECT sum(a.range * b.range % 7) FROM range(1000000) a, range(1000000) b"), null);
            throw new AssertionError("the query outlived its timeout");
        } catch (SQLException e) {
            expect(true, (e + " " + e.getCause()).toLowerCase().contains("time"));
        }
        expect(List.of("1"), query(connection, "SELECT 1"));
    }
}
