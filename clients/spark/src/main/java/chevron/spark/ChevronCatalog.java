package chevron.spark;

import chevron.spark.flight.ChevronException;
import chevron.spark.flight.Connection;
import chevron.spark.flight.Partition;
import chevron.spark.flight.Request;
import chevron.spark.sql.Syntax;
import com.google.common.base.Supplier;
import com.google.common.base.Suppliers;
import com.google.common.primitives.Longs;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.analysis.NoSuchNamespaceException;
import org.apache.spark.sql.catalyst.analysis.NoSuchTableException;
import org.apache.spark.sql.connector.catalog.Identifier;
import org.apache.spark.sql.connector.catalog.NamespaceChange;
import org.apache.spark.sql.connector.catalog.SupportsNamespaces;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableChange;
import org.apache.spark.sql.connector.catalog.TableInfo;
import org.apache.spark.sql.connector.catalog.TableWritePrivilege;
import org.apache.spark.sql.internal.SQLConf;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** Shows Chevron's schemas as namespaces, and its tables and views as tables. It changes nothing. */
public final class ChevronCatalog implements TableCatalog, SupportsNamespaces {
    private static final String USUALLY_REDACTED = "(?i)secret|password|token|access[.]?key";

    private String name;
    private Settings settings;
    /** Spark asks for this many times in each query. */
    private final Supplier<String> defaultSchema = Suppliers.memoize(() -> strings("SELECT current_schema()").get(0));

    static UnsupportedOperationException readOnly(String action) {
        return new UnsupportedOperationException("Chevron's Spark connector only reads, so " + action
                + " is not supported; send the statement to Chevron itself, or write the files with Spark");
    }

    @Override
    public void initialize(String catalogName, CaseInsensitiveStringMap options) {
        Pattern redacted = Pattern.compile(SQLConf.get().getConfString("spark.redaction.regex", USUALLY_REDACTED));
        for (String option : options.keySet()) {
            String setting = "spark.sql.catalog." + catalogName + "." + option;
            if (Connection.isSecret(option) && !redacted.matcher(setting).find()) {
                throw new IllegalArgumentException("Spark would show the secret " + setting
                        + " in its UI and its event log; add that name to spark.redaction.regex");
            }
        }
        name = catalogName;
        settings = Settings.of(options, Set.of());
    }

    @Override
    public String name() {
        return name;
    }

    /** Returns the first column of a query. */
    private List<String> strings(String sql) {
        Partition only = Request.whole(settings.connection(), sql).plan().partitions().get(0);
        StructType schema = new StructType().add("name", DataTypes.StringType);
        List<String> strings = new ArrayList<>();
        try (BatchReader reader = new BatchReader(settings.connection(), only, schema)) {
            while (reader.next()) {
                reader.get().rowIterator().forEachRemaining(row -> strings.add(row.getString(0)));
            }
        }
        return strings;
    }

    @Override
    public String[] defaultNamespace() {
        return new String[] {defaultSchema.get()};
    }

    @Override
    public String[][] listNamespaces() {
        return strings("SELECT DISTINCT schema_name FROM information_schema.schemata ORDER BY 1").stream()
                .map(schema -> new String[] {schema})
                .toArray(String[][]::new);
    }

    @Override
    public String[][] listNamespaces(String[] namespace) throws NoSuchNamespaceException {
        if (namespace.length == 0) {
            return listNamespaces();
        }
        schemaOf(namespace);
        return new String[0][];
    }

    @Override
    public Map<String, String> loadNamespaceMetadata(String[] namespace) throws NoSuchNamespaceException {
        schemaOf(namespace);
        return Map.of();
    }

    /** Returns the name of a schema as Chevron spells it. No name stands for the default schema. */
    private String schemaOf(String[] namespace) throws NoSuchNamespaceException {
        if (namespace.length == 0) {
            return defaultSchema.get();
        }
        return Stream.of(listNamespaces())
                .map(schema -> schema[0])
                .filter(schema -> namespace.length == 1 && schema.equalsIgnoreCase(namespace[0]))
                .findFirst()
                .orElseThrow(() -> new NoSuchNamespaceException(namespace));
    }

    @Override
    public Identifier[] listTables(String[] namespace) throws NoSuchNamespaceException {
        return strings("SELECT name FROM (SHOW TABLES FROM " + Syntax.name(schemaOf(namespace)) + ")").stream()
                .map(table -> Identifier.of(namespace, table))
                .toArray(Identifier[]::new);
    }

    @Override
    public Table loadTable(Identifier identifier) throws NoSuchTableException {
        return load(identifier, "");
    }

    @Override
    public Table loadTable(Identifier identifier, String version) throws NoSuchTableException {
        Long number = Longs.tryParse(version);
        return load(identifier, " AT (VERSION => " + (number == null ? Syntax.text(version) : number) + ")");
    }

    @Override
    public Table loadTable(Identifier identifier, long microseconds) throws NoSuchTableException {
        return load(identifier, " AT (TIMESTAMP => make_timestamptz(" + microseconds + "))");
    }

    private Table load(Identifier identifier, String version) throws NoSuchTableException {
        if (identifier.namespace().length > 1) {
            throw new NoSuchTableException(identifier);
        }
        String table = Stream.concat(Stream.of(identifier.namespace()), Stream.of(identifier.name()))
                .map(Syntax::name)
                .collect(Collectors.joining("."));
        String relation = version.isEmpty() ? table : "(SELECT * FROM " + table + version + ")";
        try {
            StructType schema = ChevronTable.schemaOf(settings, relation);
            return new ChevronTable(settings, identifier.toString(), relation, schema);
        } catch (ChevronException e) {
            // For a version that is missing, the server's message is the better one.
            if (e.isNotFound() && version.isEmpty()) {
                throw new NoSuchTableException(identifier);
            }
            throw e;
        }
    }

    @Override
    public Table loadTable(Identifier identifier, Set<TableWritePrivilege> privileges) {
        throw readOnly("changing the rows of " + identifier);
    }

    @Override
    public Table createTable(Identifier identifier, TableInfo table) {
        throw readOnly("CREATE TABLE");
    }

    @Override
    public Table alterTable(Identifier identifier, TableChange... changes) {
        throw readOnly("ALTER TABLE");
    }

    @Override
    public boolean dropTable(Identifier identifier) {
        throw readOnly("DROP TABLE");
    }

    @Override
    public void renameTable(Identifier from, Identifier to) {
        throw readOnly("renaming a table");
    }

    @Override
    public void createNamespace(String[] namespace, Map<String, String> metadata) {
        throw readOnly("CREATE NAMESPACE");
    }

    @Override
    public void alterNamespace(String[] namespace, NamespaceChange... changes) {
        throw readOnly("ALTER NAMESPACE");
    }

    @Override
    public boolean dropNamespace(String[] namespace, boolean cascade) {
        throw readOnly("DROP NAMESPACE");
    }
}
