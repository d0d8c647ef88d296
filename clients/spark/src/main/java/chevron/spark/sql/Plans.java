package chevron.spark.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.EqualTo;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IsNull;
import org.apache.spark.sql.catalyst.expressions.NamedExpression;
import org.apache.spark.sql.catalyst.expressions.Or;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.Cross$;
import org.apache.spark.sql.catalyst.plans.FullOuter$;
import org.apache.spark.sql.catalyst.plans.Inner$;
import org.apache.spark.sql.catalyst.plans.JoinType;
import org.apache.spark.sql.catalyst.plans.LeftAnti$;
import org.apache.spark.sql.catalyst.plans.LeftOuter$;
import org.apache.spark.sql.catalyst.plans.LeftSemi$;
import org.apache.spark.sql.catalyst.plans.RightOuter$;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.JoinHint;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;

/** Translates the operators of a logical plan. Runtime filters are left out, which changes no answer. */
public final class Plans {
    private static final Map<JoinType, String> JOINS = Map.of(
            Inner$.MODULE$, "INNER", Cross$.MODULE$, "INNER", LeftOuter$.MODULE$, "LEFT", RightOuter$.MODULE$, "RIGHT",
            FullOuter$.MODULE$, "FULL", LeftSemi$.MODULE$, "SEMI", LeftAnti$.MODULE$, "ANTI");

    private final Function<LogicalPlan, Optional<Query>> leaves;

    /** Takes the translation of the leaves that are Chevron's. */
    public Plans(Function<LogicalPlan, Optional<Query>> leaves) {
        this.leaves = leaves;
    }

    /** Returns the query for the whole of a plan. */
    public Optional<Query> whole(LogicalPlan plan) {
        return NotPushable.attempt(() -> query(plan));
    }

    /** Returns the query for the keys and calls of an aggregation. */
    public Optional<Query> grouped(Aggregation aggregation, LogicalPlan input) {
        return NotPushable.attempt(() -> group(aggregation, input));
    }

    /** Returns the query for some columns of the first rows of a plan, in an order that may be empty. */
    public Optional<Query> first(int rows, List<SortOrder> order, LogicalPlan input, AttributeSet needed) {
        return NotPushable.attempt(() -> {
            Query all = query(input).open();
            Expressions expressions = over(all);
            StringJoiner terms = new StringJoiner(", ", " ORDER BY ", "").setEmptyValue("");
            for (SortOrder term : order) {
                // A constant would be taken for the position of a column.
                NotPushable.unless(term.references().nonEmpty());
                terms.add(expressions.sql(term.child()) + " " + term.direction().sql() + " "
                        + term.nullOrdering().sql());
            }
            return all.select(all.keep(needed).columns(), terms + " LIMIT " + rows);
        });
    }

    /**
     * Returns the conjuncts of a filter that can be applied before the others. One that can fail is not moved ahead
     * of any, since that may be its guard.
     */
    public List<Expression> pushableConjuncts(Filter filter, boolean withSubqueries) {
        List<Expression> pushable = new ArrayList<>();
        whole(filter.child()).map(input -> over(input.open())).ifPresent(expressions -> {
            boolean passesAny = false;
            for (Expression conjunct : Conjuncts.of(filter.condition())) {
                if (Conjuncts.isRuntimeFilter(conjunct)) {
                    continue;
                }
                if (!withSubqueries && SubqueryExpression.hasSubquery(conjunct)
                        || NotPushable.attempt(() -> expressions.sql(conjunct)).isEmpty()) {
                    passesAny = true;
                } else if (!passesAny || !Arithmetic.canFail(conjunct)) {
                    pushable.add(conjunct);
                }
            }
        });
        return pushable;
    }

    private Expressions over(Query input) {
        return new Expressions(input.columns(), this::query);
    }

    private Query query(LogicalPlan plan) {
        if (plan instanceof Project project) {
            return project(Seqs.list(project.projectList()), query(project.child()));
        }
        if (plan instanceof Filter filter) {
            Query input = query(filter.child()).open();
            return input.filter(conjuncts(filter.condition(), over(input)));
        }
        if (plan instanceof Aggregate aggregate) {
            Aggregation aggregation = new Aggregation(aggregate);
            return project(aggregation.results(), group(aggregation, aggregate.child()));
        }
        if (plan instanceof Join join) {
            return join(join);
        }
        return leaves.apply(plan).orElseThrow(NotPushable::new);
    }

    private static List<String> conjuncts(Expression condition, Expressions expressions) {
        return Conjuncts.of(condition).stream()
                .filter(conjunct -> !Conjuncts.isRuntimeFilter(conjunct))
                .map(expressions::sql)
                .toList();
    }

    private Query project(List<NamedExpression> list, Query child) {
        Query input = child.open();
        Expressions expressions = over(input);
        List<Query.Column> columns = list.stream()
                .map(item -> new Query.Column(item.toAttribute(), expressions.passed((Expression) item)))
                .toList();
        return input.select(columns, "");
    }

    private Query group(Aggregation aggregation, LogicalPlan child) {
        Query input = query(child).open();
        return aggregation.group(input, over(input));
    }

    private Query join(Join join) {
        // A hint asks for one of Spark's own algorithms.
        NotPushable.unless(join.hint().equals(JoinHint.NONE()) && JOINS.containsKey(join.joinType()));
        Query left = query(join.left()).nest("l");
        Query right = query(join.right()).nest("r");
        Expressions expressions =
                new Expressions(Stream.concat(left.columns().stream(), right.columns().stream()).toList(), this::query);
        String keyword = JOINS.get(join.joinType());
        Optional<EqualTo> notIn = keyword.equals("ANTI") ? notInKeys(join) : Optional.empty();
        if (notIn.isPresent()) {
            return left.filter(List.of("(" + expressions.sql(notIn.get().left()) + " NOT IN (SELECT "
                    + expressions.sql(notIn.get().right()) + " FROM " + right.from() + "))"));
        }
        String condition = join.condition().isEmpty() ? "true" : expressions.sql(join.condition().get());
        List<Query.Column> columns = Seqs.list(join.output()).stream()
                .map(attribute -> new Query.Column(attribute, expressions.passed(attribute)))
                .toList();
        String from = left.from() + " " + keyword + " JOIN " + right.from() + " ON " + condition;
        return new Query(columns, from, List.of(), "", true);
    }

    /** Spark writes NOT IN as an anti join on a = b OR isnull(a = b), which Chevron would run as a nested loop. */
    private static Optional<EqualTo> notInKeys(Join join) {
        if (join.condition().isDefined() && join.condition().get() instanceof Or or
                && or.left() instanceof EqualTo keys && or.right().semanticEquals(new IsNull(keys))
                && keys.left().dataType().equals(keys.right().dataType())
                && keys.left().references().subsetOf(join.left().outputSet())
                && keys.right().references().subsetOf(join.right().outputSet())) {
            return Optional.of(keys);
        }
        return Optional.empty();
    }
}
