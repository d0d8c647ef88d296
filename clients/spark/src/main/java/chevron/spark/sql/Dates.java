package chevron.spark.sql;

import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.DayOfMonth;
import org.apache.spark.sql.catalyst.expressions.DayOfYear;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.Month;
import org.apache.spark.sql.catalyst.expressions.Quarter;
import org.apache.spark.sql.catalyst.expressions.Year;
import org.apache.spark.sql.types.DataTypes;

/** Translates the parts of a date. Whatever needs a time zone stays in Spark, which has its own table of zones. */
final class Dates {
    private static final Map<Class<?>, String> PARTS = Map.of(
            Year.class, "year", Quarter.class, "quarter", Month.class, "month", DayOfMonth.class, "day",
            DayOfYear.class, "dayofyear");
    /** Chevron takes this day and its negative for infinite, with no parts. To Spark they are dates like any other. */
    private static final int INFINITY = Integer.MAX_VALUE;

    private final Expressions expressions;

    Dates(Expressions expressions) {
        this.expressions = expressions;
    }

    Optional<String> translate(Expression e) {
        if (!PARTS.containsKey(e.getClass())) {
            return Optional.empty();
        }
        String date = expressions.sql(e.children().head());
        return Optional.of("CASE " + date + " WHEN DATE 'infinity' THEN " + partOf(e, INFINITY)
                + " WHEN DATE '-infinity' THEN " + partOf(e, -INFINITY)
                + " ELSE " + Syntax.cast(PARTS.get(e.getClass()) + "(" + date + ")", e.dataType()) + " END");
    }

    private static String partOf(Expression part, int day) {
        Object value = part.mapChildren(date -> new Literal(day, DataTypes.DateType)).eval(null);
        return Syntax.literal(value, part.dataType());
    }
}
