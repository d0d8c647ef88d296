package chevron.spark;

import chevron.spark.sql.Seqs;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.ExperimentalMethods;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.plans.logical.Subquery;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.classic.SparkSession;

/**
 * The last rule of Spark's optimizer, which hands the plan to {@link PushDown}.
 *
 * <p>The push-down interfaces of DataSource V2 are not enough. They cast each partition's sum of decimals back to the
 * type of its argument, where it overflows. They have no semi joins, anti joins, subqueries or LIKE, and their
 * expressions have no types. They also show a source one scan at a time, so two scans could not share a snapshot.
 */
public final class PushDownRule extends Rule<LogicalPlan> {
    private static final PushDownRule INSTANCE = new PushDownRule();

    private PushDownRule() {
    }

    /** Adds the rule to the active session, so that the user has no extension to configure. */
    static void install() {
        SparkSession.getActiveSession().foreach(session -> {
            ExperimentalMethods methods = session.experimental();
            synchronized (INSTANCE) {
                List<Rule<LogicalPlan>> rules = new ArrayList<>(Seqs.list(methods.extraOptimizations()));
                if (!rules.contains(INSTANCE)) {
                    rules.add(INSTANCE);
                    methods.extraOptimizations_$eq(Seqs.seq(rules));
                }
            }
            return session;
        });
    }

    @Override
    public LogicalPlan apply(LogicalPlan plan) {
        // Spark optimizes each subquery alone first. It is left for when the plan around it comes.
        if (plan instanceof Subquery || Sources.scansIn(plan).isEmpty()) {
            return plan;
        }
        return new PushDown(new Sources(plan)).rewrite(plan);
    }
}
