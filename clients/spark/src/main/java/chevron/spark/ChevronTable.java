package chevron.spark;

import chevron.spark.flight.Plan;
import chevron.spark.flight.Request;
import chevron.spark.sql.Query;
import chevron.spark.sql.Syntax;
import chevron.spark.sql.TableColumn;
import com.google.common.base.Supplier;
import com.google.common.base.Suppliers;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.connector.catalog.CatalogV2Util;
import org.apache.spark.sql.connector.catalog.Column;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A table, a view or a query. It holds no version: each of Spark's queries picks its own. */
final class ChevronTable implements SupportsRead {
    /** Spark's optimizer asks for statistics many times in each query. */
    private static final int STATISTICS_SECONDS = 60;

    private final Settings settings;
    private final String name;
    private final String relation;
    private final StructType schema;
    private final Supplier<Plan> estimates;

    /** The relation is SQL that can follow FROM. */
    ChevronTable(Settings settings, String name, String relation, StructType schema) {
        this.settings = settings;
        this.name = name;
        this.relation = relation;
        this.schema = schema;
        estimates = Suppliers.memoizeWithExpiration(
                () -> new Snapshot(settings).pin(this), STATISTICS_SECONDS, TimeUnit.SECONDS);
        PushDownRule.install();
    }

    static StructType schemaOf(Settings settings, String relation) {
        Schema sent = Request.whole(settings.connection(), "SELECT * FROM " + relation).plan().schema();
        return new StructType(sent.getFields().stream()
                .map(TableColumn::of)
                .map(column -> DataTypes.createStructField(column.name(), column.type(), true))
                .toArray(StructField[]::new));
    }

    Settings settings() {
        return settings;
    }

    String relation() {
        return relation;
    }

    /** Returns a recent plan for all columns, which is good only for its estimates. */
    Plan estimates() {
        return estimates.get();
    }

    /** Returns the query for some columns, given all those that the table has now. */
    Query query(List<? extends Attribute> attributes, Schema current) {
        Map<String, Field> fields = new LinkedHashMap<>();
        current.getFields().forEach(field -> fields.put(field.getName(), field));
        List<Query.Column> columns = new ArrayList<>();
        for (Attribute attribute : attributes) {
            String quoted = Syntax.name(attribute.name());
            if (!fields.containsKey(attribute.name())) {
                throw new IllegalArgumentException(
                        name + " has no column " + quoted + "; its columns are " + fields.keySet());
            }
            TableColumn column = TableColumn.of(fields.get(attribute.name()));
            if (!DataType.equalsIgnoreNullability(column.type(), attribute.dataType())) {
                throw new IllegalArgumentException("the column " + quoted + " is " + column.type().simpleString()
                        + ", not " + attribute.dataType().simpleString()
                        + "; load it again without a schema, and then cast it");
            }
            columns.add(new Query.Column(attribute, column.sql()));
        }
        return Query.of(relation, columns);
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public Column[] columns() {
        return CatalogV2Util.structTypeToV2Columns(schema.asNullable());
    }

    @Override
    public Set<TableCapability> capabilities() {
        return Set.of(TableCapability.BATCH_READ);
    }

    @Override
    public ScanBuilder newScanBuilder(CaseInsensitiveStringMap options) {
        // The table may have come from another session, through a global view.
        PushDownRule.install();
        return new SupportsPushDownRequiredColumns() {
            private StructType wanted = schema.asNullable();

            /** A struct is read whole, even if Spark needs only some of its fields. */
            @Override
            public void pruneColumns(StructType required) {
                Set<String> names = Set.of(required.fieldNames());
                wanted = new StructType(Stream.of(wanted.fields())
                        .filter(field -> names.contains(field.name()))
                        .toArray(StructField[]::new));
            }

            @Override
            public Scan build() {
                return new TableScan(ChevronTable.this, wanted);
            }
        };
    }

    /** Spark finds a cached table by equality. */
    @Override
    public boolean equals(Object other) {
        return other instanceof ChevronTable table && settings.equals(table.settings)
                && relation.equals(table.relation) && schema.equals(table.schema);
    }

    @Override
    public int hashCode() {
        return Objects.hash(settings, relation, schema);
    }

    @Override
    public String toString() {
        return name;
    }
}
