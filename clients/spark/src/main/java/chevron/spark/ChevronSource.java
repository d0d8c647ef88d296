package chevron.spark;

import chevron.spark.sql.Syntax;
import com.google.common.base.CharMatcher;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SQLContext;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.BaseRelation;
import org.apache.spark.sql.sources.CreatableRelationProvider;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The data source behind {@code spark.read.format("chevron")}. */
public final class ChevronSource implements TableProvider, DataSourceRegister, CreatableRelationProvider {
    private static final Set<String> OPTIONS = Set.of("table", "schema", "query");

    @Override
    public String shortName() {
        return "chevron";
    }

    /** A schema from the user picks some of the columns. */
    @Override
    public boolean supportsExternalMetadata() {
        return true;
    }

    @Override
    public StructType inferSchema(CaseInsensitiveStringMap properties) {
        CaseInsensitiveStringMap options = optionsIn(properties.asCaseSensitiveMap());
        return ChevronTable.schemaOf(Settings.of(options, OPTIONS), relation(options));
    }

    @Override
    public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> properties) {
        CaseInsensitiveStringMap options = optionsIn(properties);
        String name = options.getOrDefault("table", "query");
        return new ChevronTable(Settings.of(options, OPTIONS), name, relation(options), schema);
    }

    /** A table from CREATE TABLE ... USING chevron has Spark's own properties too, and a prefix on the user's. */
    private static CaseInsensitiveStringMap optionsIn(Map<String, String> properties) {
        Map<String, String> prefixed = new HashMap<>();
        properties.forEach((name, value) -> {
            if (name.startsWith(TableCatalog.OPTION_PREFIX)) {
                prefixed.put(name.substring(TableCatalog.OPTION_PREFIX.length()), value);
            }
        });
        return new CaseInsensitiveStringMap(prefixed.isEmpty() ? properties : prefixed);
    }

    private static String relation(CaseInsensitiveStringMap options) {
        if (options.containsKey("table") == options.containsKey("query")) {
            throw new IllegalArgumentException("give exactly one of the options table and query");
        }
        if (options.containsKey("table")) {
            String schema = options.containsKey("schema") ? Syntax.name(options.get("schema")) + "." : "";
            return schema + Syntax.name(options.get("table"));
        }
        if (options.containsKey("schema")) {
            throw new IllegalArgumentException("the option schema goes with table; in a query, write SCHEMA.TABLE");
        }
        // The line ends before the bracket, in case the query ends in a comment.
        return "(" + CharMatcher.anyOf("; \t\r\n").trimTrailingFrom(options.get("query")) + "\n)";
    }

    /** Spark comes here to write to a source whose tables cannot be written. */
    @Override
    public BaseRelation createRelation(
            SQLContext context, SaveMode mode, scala.collection.immutable.Map<String, String> options,
            Dataset<Row> rows) {
        throw ChevronCatalog.readOnly("writing a DataFrame");
    }
}
