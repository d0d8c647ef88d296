package chevron.spark.sql;

import com.google.common.base.CharMatcher;
import java.util.Map;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Concat;
import org.apache.spark.sql.catalyst.expressions.Contains;
import org.apache.spark.sql.catalyst.expressions.EndsWith;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.Length;
import org.apache.spark.sql.catalyst.expressions.Like;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.StartsWith;
import org.apache.spark.sql.catalyst.expressions.StringTrim;
import org.apache.spark.sql.catalyst.expressions.StringTrimLeft;
import org.apache.spark.sql.catalyst.expressions.StringTrimRight;
import org.apache.spark.sql.catalyst.expressions.Substring;
import org.apache.spark.sql.types.DataTypes;

/**
 * Translates functions of strings. Both engines count in code points. Changes of case and regular expressions differ
 * in their details, and stay in Spark.
 */
final class Strings {
    private static final Map<Class<?>, String> TESTS =
            Map.of(StartsWith.class, "starts_with", EndsWith.class, "ends_with", Contains.class, "contains");
    private static final Map<Class<?>, String> TRIMS =
            Map.of(StringTrim.class, "trim", StringTrimLeft.class, "ltrim", StringTrimRight.class, "rtrim");
    /** Chevron fails on more underscores than this between two percent signs. */
    private static final int MAX_UNDERSCORES = 256;

    private final Expressions expressions;

    Strings(Expressions expressions) {
        this.expressions = expressions;
    }

    Optional<String> translate(Expression e) {
        if (e.children().isEmpty() || !e.children().head().dataType().equals(DataTypes.StringType)) {
            return Optional.empty();
        }
        if (TESTS.containsKey(e.getClass())) {
            return Optional.of(expressions.call(TESTS.get(e.getClass()), e));
        }
        if (TRIMS.containsKey(e.getClass()) && e.children().size() == 1) {
            // Left to itself, Chevron trims Unicode's other spaces too.
            return Optional.of(TRIMS.get(e.getClass()) + "(" + expressions.sql(e.children().head()) + ", ' ')");
        }
        if (e instanceof Length) {
            return Optional.of(Syntax.cast(expressions.call("length", e), e.dataType()));
        }
        if (e instanceof Concat) {
            return Optional.of(expressions.infix(e, "||"));
        }
        if (e instanceof Like like) {
            return Optional.of(like(like));
        }
        // The engines differ on a start before the first character, and on a negative length.
        if (e instanceof Substring part && isAtLeast(part.pos(), 1) && isAtLeast(part.len(), 0)) {
            return Optional.of("substring(" + expressions.sql(part.str()) + ", " + expressions.sql(part.pos()) + ", "
                    + expressions.sql(part.len()) + ")");
        }
        return Optional.empty();
    }

    private static boolean isAtLeast(Expression e, int least) {
        return e instanceof Literal literal && literal.value() instanceof Integer value && value >= least;
    }

    private String like(Like like) {
        NotPushable.unless(like.right() instanceof Literal literal && literal.value() != null);
        String pattern = ((Literal) like.right()).value().toString();
        NotPushable.unless(CharMatcher.is('_').countIn(pattern) <= MAX_UNDERSCORES);
        char escape = like.escapeChar();
        String match = expressions.sql(like.left()) + " LIKE " + expressions.sql(like.right());
        if (pattern.indexOf(escape) < 0) {
            return "(" + match + ")";
        }
        NotPushable.unless(escape > ' ' && escape <= '~' && escape != '%' && escape != '_');
        // Spark fails unless an escape is followed by a wildcard or by itself.
        for (int at = pattern.indexOf(escape); at >= 0; at = pattern.indexOf(escape, at + 2)) {
            NotPushable.unless(at + 1 < pattern.length() && ("%_" + escape).indexOf(pattern.charAt(at + 1)) >= 0);
        }
        return "(" + match + " ESCAPE " + Syntax.text(String.valueOf(escape)) + ")";
    }
}
