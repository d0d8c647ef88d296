package chevron.spark.sql;

import java.util.List;
import org.apache.spark.sql.catalyst.expressions.And;
import org.apache.spark.sql.catalyst.expressions.BloomFilterMightContain;
import org.apache.spark.sql.catalyst.expressions.DynamicPruning;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.plans.logical.Filter;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;

/** Takes conditions apart and puts them together. */
public final class Conjuncts {
    private Conjuncts() {
    }

    public static List<Expression> of(Expression condition) {
        return chain(condition, And.class);
    }

    /** Returns the operands of a chain of one operator. */
    static List<Expression> chain(Expression e, Class<?> operator) {
        if (!operator.isInstance(e)) {
            return List.of(e);
        }
        return Seqs.list(e.children()).stream().flatMap(child -> chain(child, operator).stream()).toList();
    }

    /** Returns a plan under a filter, if there are any conjuncts. */
    public static LogicalPlan filter(List<Expression> conjuncts, LogicalPlan input) {
        return conjuncts.stream().reduce(And::new).<LogicalPlan>map(all -> new Filter(all, input)).orElse(input);
    }

    /** Returns whether Spark added a conjunct only to drop early the rows that a join above would drop. */
    public static boolean isRuntimeFilter(Expression conjunct) {
        return conjunct instanceof DynamicPruning || conjunct instanceof BloomFilterMightContain;
    }
}
