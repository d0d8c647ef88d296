package chevron.spark;

import chevron.spark.flight.Connection;
import chevron.spark.flight.Plan;
import chevron.spark.sql.Conjuncts;
import chevron.spark.sql.Plans;
import chevron.spark.sql.Query;
import chevron.spark.sql.Seqs;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.SubqueryExpression;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.trees.TreePattern;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2Relation;
import org.apache.spark.sql.execution.datasources.v2.DataSourceV2ScanRelation;

/** The tables of Chevron that one of Spark's plans reads, each pinned to one version. */
final class Sources {
    private final Map<Settings, Snapshot> snapshots = new HashMap<>();

    Sources(LogicalPlan plan) {
        Map<Connection, List<String>> tokens = new HashMap<>();
        for (DataSourceV2ScanRelation scan : scansIn(plan)) {
            snapshots.computeIfAbsent(tableOf(scan).settings(), settings ->
                    new Snapshot(settings, tokens.computeIfAbsent(settings.connection(), first -> new ArrayList<>())));
            pinned(scan);
        }
    }

    /** Returns the scans that are yet to be planned, also those of subqueries. */
    static List<DataSourceV2ScanRelation> scansIn(LogicalPlan plan) {
        List<DataSourceV2ScanRelation> scans = new ArrayList<>();
        collect(plan, subquery -> true, scans);
        return scans;
    }

    /** Returns the scans that the query for a plan would read. It leaves out the subqueries of runtime filters. */
    private static List<DataSourceV2ScanRelation> scansOfQuery(LogicalPlan plan) {
        List<DataSourceV2ScanRelation> scans = new ArrayList<>();
        collect(plan, e -> !Conjuncts.isRuntimeFilter(e), scans);
        return scans;
    }

    private static void collect(
            LogicalPlan plan, Predicate<Expression> enters, List<DataSourceV2ScanRelation> scans) {
        if (plan instanceof DataSourceV2ScanRelation scan && scan.scan() instanceof TableScan) {
            scans.add(scan);
        }
        Seqs.list(plan.children()).forEach(child -> collect(child, enters, scans));
        Seqs.list(plan.expressions()).forEach(e -> collect(e, enters, scans));
    }

    private static void collect(
            Expression e, Predicate<Expression> enters, List<DataSourceV2ScanRelation> scans) {
        if (!e.containsPattern(TreePattern.PLAN_EXPRESSION()) || !enters.test(e)) {
            return;
        }
        if (e instanceof SubqueryExpression subquery) {
            collect(subquery.plan(), enters, scans);
        }
        Seqs.list(e.children()).forEach(child -> collect(child, enters, scans));
    }

    private static ChevronTable tableOf(DataSourceV2ScanRelation scan) {
        return ((TableScan) scan.scan()).table();
    }

    private Plan pinned(DataSourceV2ScanRelation scan) {
        return snapshots.get(tableOf(scan).settings()).pin(tableOf(scan));
    }

    /**
     * The replicas that could compute a part of the plan.
     *
     * @param plans translates only what reads these replicas' tables
     * @param scans the number of scans in the part, with those of its subqueries
     * @param rows the rows of all tables that the part reads
     * @param fitsOneReplica whether the part may run unsplit
     * @param relation stands for the part in Spark's plan
     */
    record Target(
            Snapshot snapshot, Plans plans, int scans, double rows, boolean fitsOneReplica,
            DataSourceV2Relation relation) {
    }

    /** Returns the replicas of the first table in a part of the plan, if it has any. */
    Optional<Target> targetOf(LogicalPlan part) {
        List<DataSourceV2ScanRelation> scans = scansOfQuery(part);
        if (scans.isEmpty()) {
            return Optional.empty();
        }
        Settings settings = tableOf(scans.get(0)).settings();
        List<Plan> tables = scans.stream().map(this::pinned).toList();
        // What cannot be split is read by one replica in any case.
        double splitRows = tables.stream().filter(Plan::isSplit).mapToDouble(Plan::rows).sum();
        return Optional.of(new Target(snapshots.get(settings), new Plans(leaf -> query(leaf, settings)), scans.size(),
                tables.stream().mapToDouble(Plan::rows).sum(), splitRows <= settings.replicaRows(),
                scans.get(0).relation()));
    }

    private Optional<Query> query(LogicalPlan leaf, Settings settings) {
        if (leaf instanceof DataSourceV2ScanRelation scan && scan.scan() instanceof TableScan
                && tableOf(scan).settings().equals(settings)) {
            return Optional.of(tableOf(scan).query(Seqs.list(scan.output()), pinned(scan).schema()));
        }
        return Optional.empty();
    }
}
