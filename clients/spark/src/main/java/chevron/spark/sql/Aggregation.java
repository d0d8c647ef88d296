package chevron.spark.sql;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.NumericEvalContext;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateExpression;
import org.apache.spark.sql.catalyst.expressions.aggregate.AggregateFunction;
import org.apache.spark.sql.catalyst.expressions.aggregate.Average;
import org.apache.spark.sql.catalyst.expressions.aggregate.Count;
import org.apache.spark.sql.catalyst.expressions.aggregate.Max;
import org.apache.spark.sql.catalyst.expressions.aggregate.Min;
import org.apache.spark.sql.catalyst.expressions.aggregate.Sum;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import scala.Enumeration;
import scala.Option;

/**
 * An aggregate taken apart into keys, calls of count, sum, min and max, and a projection over those.
 *
 * <pre>
 * Aggregate([k], [k, avg(x) + 1])  =>  Project([k, s / n + 1], Aggregate([k], [k, sum(x) AS s, count(x) AS n]))
 * </pre>
 *
 * <p>Spark can then do the projection when it is not pushable, and merge the calls of several partitions.
 */
public final class Aggregation {
    private final Map<Expression, Alias> keys = new LinkedHashMap<>();
    private final Map<Expression, Alias> calls = new LinkedHashMap<>();
    private final List<NamedExpression> results = new ArrayList<>();

    public Aggregation(Aggregate aggregate) {
        for (Expression key : Seqs.list(aggregate.groupingExpressions())) {
            String name = key instanceof Attribute attribute ? attribute.name() : "key";
            keys.putIfAbsent(key.canonicalized(), alias(key, name, NamedExpression.newExprId()));
        }
        for (NamedExpression result : Seqs.list(aggregate.aggregateExpressions())) {
            if (result instanceof Alias alias) {
                results.add((NamedExpression) alias.mapChildren(this::lift));
            } else {
                results.add(alias(lift((Expression) result), result.name(), result.exprId()));
            }
        }
    }

    private static Alias alias(Expression e, String name, ExprId id) {
        return new Alias(e, name, id, Seqs.seq(List.of()), Option.empty(), Seqs.seq(List.of()));
    }

    /** Rewrites an expression to use the attributes of the keys and calls. */
    private Expression lift(Expression e) {
        if (e instanceof AggregateExpression call) {
            return call.aggregateFunction() instanceof Average average ? liftAverage(call, average) : add(call);
        }
        Alias key = keys.get(e.canonicalized());
        return key == null ? e.mapChildren(this::lift) : key.toAttribute();
    }

    private Expression add(AggregateExpression call) {
        String name = call.aggregateFunction().prettyName();
        return calls.computeIfAbsent(call.canonicalized(), same -> alias(call, name, NamedExpression.newExprId()))
                .toAttribute();
    }

    /** Spark's own formula divides the sum by the count, so that the type and the rounding are Spark's. */
    private Expression liftAverage(AggregateExpression call, Average average) {
        Expression value = average.child();
        if (average.sumDataType().equals(DataTypes.DoubleType) && !value.dataType().equals(DataTypes.DoubleType)) {
            if (call.isDistinct()) {
                return add(call); // distinct integers may be equal as doubles
            }
            value = new Cast(value, DataTypes.DoubleType, Option.empty());
        }
        Sum sum = new Sum(value, new NumericEvalContext(average.evalMode(), true));
        Count count = new Count(Seqs.seq(List.of(average.child())));
        return substitute(average.evaluateExpression(), Map.of(
                average.sum(), add(sum.toAggregateExpression(call.isDistinct(), call.filter())),
                average.count(), add(count.toAggregateExpression(call.isDistinct(), call.filter()))));
    }

    private static Expression substitute(Expression e, Map<Expression, Expression> replacements) {
        return replacements.containsKey(e) ? replacements.get(e) : e.mapChildren(c -> substitute(c, replacements));
    }

    /** Returns the projection that makes the aggregate's output from the keys and calls. */
    public List<NamedExpression> results() {
        return results;
    }

    /** Returns whether the calls of several partitions can be merged. */
    public boolean isMergeable() {
        return calls.values().stream().noneMatch(call -> ((AggregateExpression) call.child()).isDistinct());
    }

    /** Returns the query for the keys and calls over an open query. */
    Query group(Query input, Expressions expressions) {
        NotPushable.unless(!keys.isEmpty() || !calls.isEmpty());
        List<Query.Column> columns = new ArrayList<>();
        StringJoiner positions = new StringJoiner(", ", " GROUP BY ", "").setEmptyValue(" GROUP BY ()");
        for (Alias key : keys.values()) {
            columns.add(new Query.Column(key.toAttribute(), expressions.key(key.child())));
            positions.add(Integer.toString(columns.size()));
        }
        for (Alias call : calls.values()) {
            columns.add(new Query.Column(call.toAttribute(), sql((AggregateExpression) call.child(), expressions)));
        }
        return input.select(columns, positions.toString());
    }

    private static String sql(AggregateExpression call, Expressions expressions) {
        AggregateFunction function = call.aggregateFunction();
        NotPushable.unless(function.children().size() == 1);
        Expression child = function.children().head();
        boolean onlyCounts = function instanceof Count && !call.isDistinct();
        String value = onlyCounts ? expressions.passed(child) : expressions.sql(child);
        if (call.filter().isDefined()) {
            // Unlike FILTER, this is sure not to compute the value for the other rows, where that might fail.
            value = "CASE WHEN " + expressions.sql(call.filter().get()) + " THEN " + value + " END";
        }
        String arguments = "(" + (call.isDistinct() ? "DISTINCT " : "") + value + ")";
        if (function instanceof Sum sum) {
            return sum(sum, arguments);
        }
        NotPushable.unless(function instanceof Count || function instanceof Min || function instanceof Max);
        return (function instanceof Count ? "count" : function instanceof Min ? "min" : "max") + arguments;
    }

    private static String sum(Sum sum, String arguments) {
        Enumeration.Value mode = sum.evalContext().evalMode();
        DataType type = sum.dataType();
        if (type.equals(DataTypes.LongType) && mode.equals(EvalMode.LEGACY())) {
            // The sum is a HUGEINT. Its low 64 bits are what Spark gets by wrapping around.
            String half = "CAST('9223372036854775808' AS HUGEINT)";
            return Syntax.cast("((sum" + arguments + " + " + half + ") & (2 * " + half + " - 1)) - " + half, type);
        }
        // A partition could not tell Spark whether a NULL stands for an overflow or for no rows. Spark gives a sum
        // ten more digits if it can, and it then takes ten billion rows to overflow.
        boolean hasRoom = type instanceof DecimalType decimal && decimal.precision() < DecimalType.MAX_PRECISION();
        NotPushable.unless(Arithmetic.isAnsi(mode) || hasRoom || type.equals(DataTypes.DoubleType));
        return Syntax.cast("sum" + arguments, type);
    }

    /** Returns new attributes for the keys and calls of single partitions. */
    public List<Attribute> partialAttributes() {
        return Stream.concat(keys.values().stream(), calls.values().stream())
                .map(column -> column.toAttribute().newInstance())
                .toList();
    }

    /** Returns the plan that merges rows of {@link #partialAttributes} into those of the keys and calls. */
    public Aggregate merge(LogicalPlan partials) {
        List<Attribute> parts = Seqs.list(partials.output());
        List<NamedExpression> merged = new ArrayList<>();
        for (Alias key : keys.values()) {
            merged.add(alias(parts.get(merged.size()), key.name(), key.exprId()));
        }
        for (Alias call : calls.values()) {
            AggregateFunction function = ((AggregateExpression) call.child()).aggregateFunction();
            merged.add(alias(merge(function, parts.get(merged.size())), call.name(), call.exprId()));
        }
        return new Aggregate(Seqs.seq(parts.subList(0, keys.size())), Seqs.seq(merged), partials, Option.empty());
    }

    private static Expression merge(AggregateFunction function, Attribute part) {
        if (function instanceof Count) {
            Literal zero = new Literal(0L, DataTypes.LongType);
            return new Coalesce(Seqs.seq(List.of(new Sum(part).toAggregateExpression(), zero)));
        }
        AggregateExpression merged = ((AggregateFunction) function.mapChildren(value -> part)).toAggregateExpression();
        if (function instanceof Sum sum && !merged.dataType().equals(sum.dataType())) {
            return new Cast(merged, sum.dataType(), Option.empty(), sum.evalContext().evalMode());
        }
        return merged;
    }
}
