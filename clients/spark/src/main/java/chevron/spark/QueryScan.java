package chevron.spark;

import chevron.spark.flight.Plan;
import chevron.spark.sql.Query;
import chevron.spark.sql.Seqs;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.types.DataTypeUtils;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.metric.CustomMetric;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.connector.read.SupportsRuntimeV2Filtering;
import org.apache.spark.sql.types.StructType;

/** A query that the replicas compute. Each belongs to one place in one of Spark's plans. */
final class QueryScan implements SupportsReportStatistics, SupportsRuntimeV2Filtering {
    /** Every ticket repeats the values, and a longer list seldom rules out a row group. */
    private static final int MAX_RUNTIME_VALUES = 10_000;

    private final Query query;
    private final Plan plan;
    private final StructType schema;
    private volatile Plan filtered;

    QueryScan(Query query, Plan plan) {
        this.query = query;
        this.plan = plan;
        schema = DataTypeUtils.fromAttributes(Seqs.seq(query.attributes()));
        filtered = plan;
    }

    @Override
    public StructType readSchema() {
        return schema;
    }

    @Override
    public Statistics estimateStatistics() {
        return Estimates.ofResult(plan, schema);
    }

    /** Spark has planned its runtime filters by the time that this scan is made. */
    @Override
    public NamedReference[] filterAttributes() {
        return new NamedReference[0];
    }

    /** Spark's join checks the keys again, so a filter that cannot be pushed is ignored. */
    @Override
    public void filter(Predicate[] predicates) {
        Query narrowed = query;
        for (Predicate predicate : predicates) {
            narrowed = restrict(narrowed, predicate).orElse(narrowed);
        }
        filtered = narrowed == query || plan.request().partial() ? plan : plan.request().withSql(narrowed.sql()).plan();
    }

    private Optional<Query> restrict(Query input, Predicate predicate) {
        Expression[] operands = predicate.children();
        if (!predicate.name().equals("IN") || operands.length > 1 + MAX_RUNTIME_VALUES
                || !(operands[0] instanceof NamedReference key) || key.fieldNames().length != 1) {
            return Optional.empty();
        }
        int[] columns = IntStream.range(0, schema.size())
                .filter(i -> schema.apply(i).name().equalsIgnoreCase(key.fieldNames()[0]))
                .toArray();
        List<Object> values = new ArrayList<>();
        Stream.of(operands).skip(1).forEach(operand -> values.add(((Literal<?>) operand).value()));
        return columns.length == 1 ? input.restrict(columns[0], values) : Optional.empty();
    }

    @Override
    public Batch toBatch() {
        return new QueryBatch(filtered, schema);
    }

    @Override
    public CustomMetric[] supportedCustomMetrics() {
        return new CustomMetric[] {new BytesReceived()};
    }

    @Override
    public String description() {
        String manner = plan.isSplit() && plan.request().partial() ? ", partial" : "";
        return "Chevron (partitions: " + plan.partitions().size() + manner + "): " + plan.request().sql();
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof QueryScan scan && plan.request().equals(scan.plan.request());
    }

    @Override
    public int hashCode() {
        return plan.request().hashCode();
    }
}
