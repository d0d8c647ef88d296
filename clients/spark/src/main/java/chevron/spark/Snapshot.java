package chevron.spark;

import chevron.spark.flight.Plan;
import chevron.spark.flight.Request;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.spark.sql.internal.SQLConf;

/** The versions of the tables that one of Spark's queries reads from one set of replicas, and its plans so far. */
final class Snapshot {
    private final Settings settings;
    private final List<String> tokens;
    private final Map<String, Plan> tables = new HashMap<>();
    private final Map<Request, Plan> plans = new HashMap<>();

    Snapshot(Settings settings) {
        this(settings, new ArrayList<>());
    }

    /** Snapshots with one connection share their tokens. */
    Snapshot(Settings settings, List<String> tokens) {
        this.settings = settings;
        this.tokens = tokens;
    }

    /** Fixes the version of a table, or of the tables behind a view, and returns the plan for all its columns. */
    Plan pin(ChevronTable table) {
        return tables.computeIfAbsent(table.relation(), relation -> {
            Plan plan = plan("SELECT * FROM " + relation, false);
            tokens.add(plan.snapshot());
            return plan;
        });
    }

    /** Plans a query of pinned tables. */
    Plan plan(String sql, boolean partial) {
        // Only Spark's cost-based optimizer uses the statistics of columns.
        boolean statistics = SQLConf.get().cboEnabled() || SQLConf.get().planStatsEnabled();
        Request request = new Request(
                settings.connection(), sql, settings.partitions(), partial, List.copyOf(tokens), statistics);
        return plans.computeIfAbsent(request, Request::plan);
    }
}
