package chevron.spark.sql;

import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.spark.sql.catalyst.expressions.Alias;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.BinaryComparison;
import org.apache.spark.sql.catalyst.expressions.CaseWhen;
import org.apache.spark.sql.catalyst.expressions.Coalesce;
import org.apache.spark.sql.catalyst.expressions.EqualNullSafe;
import org.apache.spark.sql.catalyst.expressions.ExprId;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Greatest;
import org.apache.spark.sql.catalyst.expressions.If;
import org.apache.spark.sql.catalyst.expressions.In;
import org.apache.spark.sql.catalyst.expressions.InSet;
import org.apache.spark.sql.catalyst.expressions.IsNaN;
import org.apache.spark.sql.catalyst.expressions.IsNotNull;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.KnownFloatingPointNormalized;
import org.apache.spark.sql.catalyst.expressions.KnownNotNull;
import org.apache.spark.sql.catalyst.expressions.KnownNullable;
import org.apache.spark.sql.catalyst.expressions.Least;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Not;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.optimizer.NormalizeNaNAndZero;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.types.DataType;
import scala.jdk.javaapi.CollectionConverters;

/** Translates expressions over the columns of an open query. */
final class Expressions {
    /** Some translations repeat an operand, so the text of a deep expression could grow exponentially. */
    private static final int MAX_CHARACTERS = 1 << 20;

    private final Map<ExprId, String> columns = new HashMap<>();
    private final Function<LogicalPlan, Query> subqueries;

    Expressions(List<Query.Column> scope, Function<LogicalPlan, Query> subqueries) {
        scope.forEach(column -> columns.put(column.attribute().exprId(), column.sql()));
        this.subqueries = subqueries;
    }

    /** Translates an expression whose value is only passed on or tested for NULL, and so may have any type. */
    String passed(Expression e) {
        if (e instanceof Alias alias) {
            return passed(alias.child());
        }
        if (e instanceof AttributeReference attribute) {
            NotPushable.unless(columns.containsKey(attribute.exprId()));
            return columns.get(attribute.exprId());
        }
        return sql(e);
    }

    /** Returns SQL that can be an operand without further brackets. */
    String sql(Expression e) {
        Syntax.type(e.dataType());
        String sql = translate(e);
        NotPushable.unless(sql.length() <= MAX_CHARACTERS);
        return sql;
    }

    private String translate(Expression e) {
        if (e instanceof AttributeReference || e instanceof Alias) {
            return passed(e);
        }
        if (e instanceof Literal literal) {
            return Syntax.literal(literal.value(), literal.dataType());
        }
        if (e instanceof ScalarSubquery subquery) {
            // Spark fails if there are several rows, which is left to it.
            NotPushable.unless(subquery.outerAttrs().isEmpty()
                    && subquery.plan().maxRows().exists(rows -> (long) rows <= 1));
            return "(" + subqueries.apply(subquery.plan()).sql() + ")";
        }
        if (e instanceof KnownFloatingPointNormalized || e instanceof KnownNotNull || e instanceof KnownNullable) {
            return sql(e.children().head());
        }
        if (e instanceof NormalizeNaNAndZero normalized) {
            return key(normalized.child());
        }
        return predicate(e)
                .or(() -> conditional(e))
                .or(() -> new Arithmetic(this).translate(e))
                .or(() -> new Strings(this).translate(e))
                .or(() -> new Dates(this).translate(e))
                .orElseThrow(NotPushable::new);
    }

    /** Translates a key of a grouping. Both engines put -0.0 and 0.0 in one group, and Spark calls it 0.0. */
    String key(Expression e) {
        String sql = sql(e);
        if (!Arithmetic.isFloat(e.dataType())) {
            return sql;
        }
        return "CASE WHEN " + sql + " = 0 THEN " + Syntax.cast("0", e.dataType()) + " ELSE " + sql + " END";
    }

    /** In both engines NaN equals itself and is above every number, -0.0 equals 0.0, and strings compare as bytes. */
    private Optional<String> predicate(Expression e) {
        if (e instanceof EqualNullSafe) {
            return Optional.of(infix(e, "IS NOT DISTINCT FROM"));
        }
        if (e instanceof BinaryComparison comparison) {
            return Optional.of(infix(e, comparison.symbol()));
        }
        if (e instanceof And || e instanceof Or) {
            // A long chain gets one pair of brackets, since the server limits their depth.
            return Optional.of(Conjuncts.chain(e, e.getClass()).stream().map(this::sql)
                    .collect(Collectors.joining(e instanceof And ? " AND " : " OR ", "(", ")")));
        }
        if (e instanceof Not not) {
            return Optional.of("(NOT " + sql(not.child()) + ")");
        }
        if (e instanceof IsNull || e instanceof IsNotNull) {
            String test = e instanceof IsNull ? " IS NULL" : " IS NOT NULL";
            return Optional.of("(" + passed(e.children().head()) + test + ")");
        }
        if (e instanceof IsNaN test) {
            return Optional.of("coalesce(isnan(" + sql(test.child()) + "), false)");
        }
        if (e instanceof In in && in.list().nonEmpty()) {
            List<String> operands = operands(e);
            return Optional.of(
                    "(" + operands.get(0) + " IN (" + String.join(", ", operands.subList(1, operands.size())) + "))");
        }
        // Spark looks floats up in a long list by their bits, so there -0.0 is not 0.0.
        if (e instanceof InSet in && in.hset().nonEmpty() && !Arithmetic.isFloat(in.child().dataType())) {
            return Optional.of(in(sql(in.child()), CollectionConverters.asJava(in.hset()), in.child().dataType()));
        }
        return Optional.empty();
    }

    /** The values are sorted, so that equal plans have equal text and Spark runs them once. */
    static String in(String operand, Collection<Object> values, DataType type) {
        if (values.isEmpty()) {
            return "false";
        }
        return values.stream().map(value -> Syntax.literal(value, type)).sorted()
                .collect(Collectors.joining(", ", "(" + operand + " IN (", "))"));
    }

    private Optional<String> conditional(Expression e) {
        if (e instanceof If || e instanceof CaseWhen) {
            // The children are pairs of a condition and a value, and then perhaps the value for all other rows.
            List<String> parts = Seqs.list(e.children()).stream().map(this::sql).toList();
            StringBuilder sql = new StringBuilder("CASE");
            for (int i = 0; i + 1 < parts.size(); i += 2) {
                sql.append(" WHEN ").append(parts.get(i)).append(" THEN ").append(parts.get(i + 1));
            }
            if (parts.size() % 2 == 1) {
                sql.append(" ELSE ").append(parts.get(parts.size() - 1));
            }
            return Optional.of(sql + " END");
        }
        if (e instanceof Coalesce) {
            return Optional.of(call("coalesce", e));
        }
        // Of -0.0 and 0.0, the engines may pick different ones.
        if ((e instanceof Greatest || e instanceof Least) && !Arithmetic.isFloat(e.dataType())) {
            return Optional.of(call(e.prettyName(), e));
        }
        return Optional.empty();
    }

    /** Translates children that must all have one type. */
    private List<String> operands(Expression e) {
        List<Expression> children = Seqs.list(e.children());
        NotPushable.unless(children.stream().map(Expression::dataType).distinct().count() == 1);
        return children.stream().map(this::sql).toList();
    }

    String infix(Expression e, String operator) {
        return "(" + String.join(" " + operator + " ", operands(e)) + ")";
    }

    String call(String function, Expression e) {
        return function + "(" + String.join(", ", operands(e)) + ")";
    }
}
