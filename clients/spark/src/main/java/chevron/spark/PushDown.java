package chevron.spark;

import chevron.spark.flight.ChevronException;
import chevron.spark.flight.Plan;
import chevron.spark.sql.Aggregation;
import chevron.spark.sql.Conjuncts;
import chevron.spark.sql.Query;
import chevron.spark.sql.Seqs;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeReference;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.SortOrder;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.Aggregate;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.Join;
import org.apache.spark.sql.catalyst.plans.logical.LocalLimit;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Project;
import org.apache.spark.sql.catalyst.plans.logical.Repartition;
import org.apache.spark.sql.catalyst.plans.logical.Sort;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Replaces the largest parts of a plan that the replicas can and should compute.
 *
 * <p>It goes down from the root. A part is pushed if it has SQL and the server splits it into partitions. A part that
 * the server cannot split runs on one replica if its tables are small enough; otherwise Spark computes its top
 * operator, and the inputs of that are tried in turn.
 */
final class PushDown {
    private static final Logger LOG = LoggerFactory.getLogger(PushDown.class);

    /**
     * Spark takes about as long to merge a partial row as a replica takes to read this many. An aggregate with more
     * groups than that allows is finished on one replica, if it fits there.
     */
    private static final int ROWS_READ_PER_ROW_MERGED = 1_000;
    /** A join that is expected to give so many times the rows of its tables is cheaper to send as those tables. */
    private static final int MAX_GROWTH = 2;
    /** One task sorts or joins so many bytes sooner than Spark could shuffle them. */
    private static final long SINGLE_TASK_BYTES = 32 << 20;

    private final Sources sources;

    PushDown(Sources sources) {
        this.sources = sources;
    }

    LogicalPlan rewrite(LogicalPlan plan) {
        return rewrite(plan, plan.outputSet());
    }

    /** Returns a plan with the same rows, which may lack the columns that are not needed. */
    private LogicalPlan rewrite(LogicalPlan node, AttributeSet needed) {
        Optional<Sources.Target> found = sources.targetOf(node);
        if (found.isEmpty()) {
            return Sources.scansIn(node).isEmpty() ? node : rewriteInputs(node, needed);
        }
        Sources.Target target = found.get();
        return pushWhole(node, needed, target)
                .or(() -> node instanceof Aggregate aggregate ? pushAggregate(aggregate, target) : Optional.empty())
                .or(() -> node instanceof Filter filter ? pushConjuncts(filter, needed, target) : Optional.empty())
                .or(() -> node instanceof LocalLimit limit ? pushLimit(limit, needed, target) : Optional.empty())
                .orElseGet(() -> rewriteInputs(node, needed));
    }

    private LogicalPlan rewriteInputs(LogicalPlan node, AttributeSet needed) {
        return rewriteSubqueries(node.mapChildren(child -> rewrite(child, neededOf(child, node, needed))));
    }

    private static AttributeSet neededOf(LogicalPlan child, LogicalPlan parent, AttributeSet needed) {
        if (parent instanceof Project || parent instanceof Aggregate) {
            return parent.references();
        }
        boolean passesColumns = parent instanceof Filter || parent instanceof Sort || parent instanceof LocalLimit;
        return passesColumns ? needed.$plus$plus(parent.references()) : child.outputSet();
    }

    private LogicalPlan rewriteSubqueries(LogicalPlan node) {
        return node.mapExpressions(this::rewriteSubqueries);
    }

    private Expression rewriteSubqueries(Expression e) {
        if (!e.containsPattern(TreePattern.PLAN_EXPRESSION())) {
            return e;
        }
        Expression inner = e.mapChildren(this::rewriteSubqueries);
        return inner instanceof SubqueryExpression subquery ? subquery.withNewPlan(rewrite(subquery.plan())) : inner;
    }

    private Optional<LogicalPlan> pushWhole(LogicalPlan node, AttributeSet needed, Sources.Target target) {
        List<Expression> runtimeFilters = runtimeFilters(node).stream()
                .filter(filter -> filter.references().subsetOf(needed.intersect(node.outputSet())))
                .toList();
        return target.plans().whole(node)
                .map(query -> query.keep(needed))
                .flatMap(query -> accepted(node, query, false, target).map(plan -> {
                    LogicalPlan filtered = Conjuncts.filter(runtimeFilters, scan(query, plan, target));
                    LogicalPlan result = withOutputOf(node, needed, rewriteSubqueries(filtered));
                    return isOneTable(node, target) ? result : inOneTask(result, plan);
                }));
    }

    /** Returns the runtime filters of the projections and filters at the top of a plan. */
    private static List<Expression> runtimeFilters(LogicalPlan node) {
        List<Expression> found = new ArrayList<>();
        for (LogicalPlan at = node; at instanceof Project || at instanceof Filter; at = at.children().head()) {
            if (at instanceof Filter filter) {
                Conjuncts.of(filter.condition()).stream().filter(Conjuncts::isRuntimeFilter).forEach(found::add);
            }
        }
        return found;
    }

    /** Returns the first operator below any projections and filters. */
    private static LogicalPlan source(LogicalPlan node) {
        return node instanceof Project || node instanceof Filter ? source(node.children().head()) : node;
    }

    /** Returns the server's plan for the query of a node, if it is better than leaving the node to Spark. */
    private Optional<Plan> accepted(LogicalPlan node, Query query, boolean partial, Sources.Target target) {
        if (node instanceof DataSourceV2ScanRelation && !partial) {
            return Optional.of(target.snapshot().plan(query.sql(), false));
        }
        LogicalPlan source = source(node);
        if (source instanceof Aggregate aggregate && partialPlan(aggregate, target).isPresent()) {
            return Optional.empty();
        }
        return tryPlan(query, partial, target)
                .filter(plan -> plan.isSplit() || target.fitsOneReplica() || isOneTable(node, target))
                .filter(plan -> !(source instanceof Join) || plan.rows() <= MAX_GROWTH * target.rows());
    }

    /** The server has its reasons not to split a filter of one table: few rows are left, or it is the user's query. */
    private static boolean isOneTable(LogicalPlan node, Sources.Target target) {
        return source(node) instanceof DataSourceV2ScanRelation && target.scans() == 1;
    }

    private static Optional<Plan> tryPlan(Query query, boolean partial, Sources.Target target) {
        try {
            return Optional.of(target.snapshot().plan(query.sql(), partial));
        } catch (ChevronException e) {
            if (!e.isAboutStatement()) {
                throw e;
            }
            LOG.warn("Spark computes a part of the plan that Chevron refused: {}", e.getMessage());
            return Optional.empty();
        }
    }

    /** Returns the plan by which each partition aggregates its own rows, if that is the best way. */
    private static Optional<Plan> partialPlan(Aggregate aggregate, Sources.Target target) {
        Aggregation aggregation = new Aggregation(aggregate);
        return target.plans().grouped(aggregation, aggregate.child())
                .filter(query -> aggregation.isMergeable())
                .flatMap(query -> tryPlan(query, true, target))
                .filter(Plan::isSplit)
                .filter(plan -> !target.fitsOneReplica()
                        || (double) plan.rows() * ROWS_READ_PER_ROW_MERGED <= target.rows());
    }

    private Optional<LogicalPlan> pushAggregate(Aggregate aggregate, Sources.Target target) {
        Aggregation aggregation = new Aggregation(aggregate);
        Optional<Query> grouped = target.plans().grouped(aggregation, aggregate.child());
        if (grouped.isEmpty()) {
            return Optional.empty();
        }
        Query query = grouped.get();
        return partialPlan(aggregate, target)
                .<LogicalPlan>map(plan -> aggregation.merge(scan(query, plan, aggregation.partialAttributes(), target)))
                .or(() -> tryPlan(query, false, target)
                        .filter(plan -> target.fitsOneReplica() || gainsNothingInSpark(aggregate, target))
                        .map(plan -> inOneTask(scan(query, plan, target), plan)))
                .map(input -> rewriteSubqueries(new Project(Seqs.seq(aggregation.results()), input)));
    }

    /**
     * Returns whether an aggregate that the server does not split is better there, however large its table. If it has
     * partial results, the server's reason is a materialized view or an input that cannot be split either.
     */
    private static boolean gainsNothingInSpark(Aggregate aggregate, Sources.Target target) {
        if (!isOneTable(aggregate.child(), target)) {
            return false;
        }
        return new Aggregation(aggregate).isMergeable() || target.plans().whole(aggregate.child())
                .flatMap(query -> tryPlan(query, false, target))
                .filter(plan -> !plan.isSplit())
                .isPresent();
    }

    private Optional<LogicalPlan> pushConjuncts(Filter filter, AttributeSet needed, Sources.Target target) {
        // A subquery keeps the server from splitting the filter. Spark can run it apart, on all replicas.
        List<Expression> pushable = target.plans().pushableConjuncts(filter, target.fitsOneReplica());
        List<Expression> rest = new ArrayList<>(Conjuncts.of(filter.condition()));
        rest.removeAll(pushable);
        if (pushable.isEmpty() || rest.stream().allMatch(Conjuncts::isRuntimeFilter)) {
            return Optional.empty();
        }
        return Optional.of(rewriteInputs(Conjuncts.filter(rest, Conjuncts.filter(pushable, filter.child())), needed));
    }

    /** Each partition sends only its first rows. Spark keeps its own limit and sort, which merge those. */
    private Optional<LogicalPlan> pushLimit(LocalLimit limit, AttributeSet needed, Sources.Target target) {
        if (!(limit.limitExpr() instanceof Literal literal && literal.value() instanceof Integer rows)) {
            return Optional.empty();
        }
        return pushFirst(rows, limit.child(), needed, target).map(input -> limit.mapChildren(old -> input));
    }

    private Optional<LogicalPlan> pushFirst(int rows, LogicalPlan node, AttributeSet needed, Sources.Target target) {
        if (node instanceof Sort sort && sort.global()) {
            AttributeSet columns = neededOf(sort.child(), sort, needed);
            return firstRows(rows, Seqs.list(sort.order()), sort.child(), columns, target)
                    .map(input -> rewriteSubqueries(sort.mapChildren(old -> input)));
        }
        Optional<LogicalPlan> pushed = firstRows(rows, List.of(), node, needed, target);
        if (pushed.isEmpty() && node instanceof Project project && project.deterministic()) {
            return pushFirst(rows, project.child(), project.references(), target)
                    .map(input -> rewriteSubqueries(project.mapChildren(old -> input)));
        }
        return pushed;
    }

    private Optional<LogicalPlan> firstRows(
            int rows, List<SortOrder> order, LogicalPlan node, AttributeSet needed, Sources.Target target) {
        return target.plans().first(rows, order, node, needed).flatMap(query ->
                accepted(node, query, true, target).map(plan -> withOutputOf(node, needed, scan(query, plan, target))));
    }

    /** A projection may have one column twice, which a scan has once. */
    private static LogicalPlan withOutputOf(LogicalPlan node, AttributeSet needed, LogicalPlan scan) {
        List<Attribute> output = Seqs.list(node.output()).stream().filter(needed::contains).toList();
        return output.size() == scan.output().size() ? scan : new Project(Seqs.seq(output), scan);
    }

    private static LogicalPlan scan(Query query, Plan plan, Sources.Target target) {
        return scan(query, plan, query.attributes(), target);
    }

    private static LogicalPlan scan(Query query, Plan plan, List<Attribute> output, Sources.Target target) {
        List<AttributeReference> references = output.stream().map(AttributeReference.class::cast).toList();
        return new DataSourceV2ScanRelation(
                target.relation(), new QueryScan(query, plan), Seqs.seq(references), Option.empty(), Option.empty());
    }

    /** Tells Spark that a small result is one partition. To sort it, Spark would else run the query twice. */
    private static LogicalPlan inOneTask(LogicalPlan result, Plan plan) {
        return plan.isSplit() || plan.bytes() > SINGLE_TASK_BYTES ? result : new Repartition(1, false, result);
    }
}
