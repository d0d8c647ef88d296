package chevron.spark;

import chevron.spark.sql.Query;
import chevron.spark.sql.Seqs;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.connector.expressions.FieldReference;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.connector.read.SupportsRuntimeV2Filtering;
import org.apache.spark.sql.types.StructType;

/** Some columns of a table, as Spark's optimizer sees them until {@link PushDownRule} replaces the scan. */
record TableScan(ChevronTable table, StructType readSchema)
        implements SupportsReportStatistics, SupportsRuntimeV2Filtering {

    @Override
    public Statistics estimateStatistics() {
        return Estimates.ofColumns(table.estimates(), readSchema);
    }

    /** Spark cannot refer to a column whose name another has in different letter case. */
    @Override
    public NamedReference[] filterAttributes() {
        return Stream.of(readSchema.fieldNames())
                .filter(name -> Stream.of(readSchema.fieldNames()).filter(name::equalsIgnoreCase).count() == 1)
                .map(FieldReference::column)
                .toArray(NamedReference[]::new);
    }

    /** This and {@link #toBatch} are called only where the rule is excluded, and then nothing is pushed. */
    @Override
    public void filter(Predicate[] predicates) {
    }

    @Override
    public Batch toBatch() {
        Snapshot snapshot = new Snapshot(table.settings());
        Query query = table.query(Seqs.list(DataTypeUtils.toAttributes(readSchema)), snapshot.pin(table).schema());
        return new QueryBatch(snapshot.plan(query.sql(), false), readSchema);
    }

    @Override
    public String description() {
        return "Chevron: " + table.relation();
    }
}
