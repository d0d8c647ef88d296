package chevron.spark.sql;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Optional;
import org.apache.spark.sql.catalyst.expressions.Abs;
import org.apache.spark.sql.catalyst.expressions.Add;
import org.apache.spark.sql.catalyst.expressions.BinaryArithmetic;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.DecimalDivideWithOverflowCheck;
import org.apache.spark.sql.catalyst.expressions.Divide;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.IntegralDivide;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.expressions.MakeDecimal;
import org.apache.spark.sql.catalyst.expressions.Multiply;
import org.apache.spark.sql.catalyst.expressions.Remainder;
import org.apache.spark.sql.catalyst.expressions.ScalarSubquery;
import org.apache.spark.sql.catalyst.expressions.Subtract;
import org.apache.spark.sql.catalyst.expressions.UnaryMinus;
import org.apache.spark.sql.catalyst.expressions.UnscaledValue;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import scala.Enumeration;

/**
 * Translates operators and casts on numbers.
 *
 * <p>Overflow is an error in Chevron, as it is in Spark's ANSI mode. Where Spark gives NULL instead, TRY does the same.
 * Where Spark wraps around, nothing is pushed.
 */
final class Arithmetic {
    private static final List<DataType> INTEGERS =
            List.of(DataTypes.ByteType, DataTypes.ShortType, DataTypes.IntegerType, DataTypes.LongType);
    private static final int MAX_DIGITS = DecimalType.MAX_PRECISION();
    /** Chevron keeps a product of decimals within 18 digits, unless a factor has more. */
    private static final int SHORT_DIGITS = 18;

    private final Expressions expressions;

    Arithmetic(Expressions expressions) {
        this.expressions = expressions;
    }

    static boolean isFloat(DataType type) {
        return type.equals(DataTypes.FloatType) || type.equals(DataTypes.DoubleType);
    }

    static boolean isInteger(DataType type) {
        return INTEGERS.contains(type);
    }

    static boolean isAnsi(Enumeration.Value mode) {
        return mode.equals(EvalMode.ANSI());
    }

    /** Returns whether an expression that is pushable might raise an error for some row. */
    static boolean canFail(Expression e) {
        boolean fails = e instanceof BinaryArithmetic operator && isAnsi(operator.evalMode())
                || e instanceof Cast cast && isAnsi(cast.evalMode()) && !isLossless(cast)
                || e instanceof Abs || e instanceof UnaryMinus || e instanceof MakeDecimal
                || e instanceof DecimalDivideWithOverflowCheck || e instanceof ScalarSubquery;
        return fails || e.children().exists(Arithmetic::canFail);
    }

    Optional<String> translate(Expression e) {
        if (e instanceof Cast cast) {
            return Optional.of(cast(cast));
        }
        if (e instanceof Add || e instanceof Subtract || e instanceof Multiply) {
            return Optional.of(exact((BinaryArithmetic) e));
        }
        if (e instanceof Divide || e instanceof IntegralDivide || e instanceof Remainder) {
            return Optional.of(division((BinaryArithmetic) e));
        }
        if (e instanceof UnaryMinus minus) {
            NotPushable.unless(negatesAlike(e.dataType(), minus.failOnError()));
            return Optional.of("(- " + expressions.sql(minus.child()) + ")");
        }
        if (e instanceof Abs abs) {
            NotPushable.unless(negatesAlike(e.dataType(), abs.failOnError()));
            return Optional.of(expressions.call("abs", e));
        }
        return ofAggregates(e);
    }

    /** Spark rounds a decimal to 34 digits when it changes the sign. */
    private static boolean negatesAlike(DataType type, boolean failsOnOverflow) {
        if (type instanceof DecimalType decimal) {
            return decimal.precision() <= MathContext.DECIMAL128.getPrecision();
        }
        return failsOnOverflow || isFloat(type);
    }

    /** Translates what Spark's optimizer makes of sums and averages of decimals. */
    private Optional<String> ofAggregates(Expression e) {
        if (e instanceof UnscaledValue unscaled) {
            DecimalType type = (DecimalType) unscaled.child().dataType();
            return Optional.of(Syntax.cast(shiftLeft(unscaled.child(), type.scale()), DataTypes.LongType));
        }
        if (e instanceof MakeDecimal make) {
            String sql = shiftRight(expressions.sql(make.child()), make.scale());
            return Optional.of(overflowing(Syntax.cast(sql, e.dataType()), !make.nullOnOverflow(), e));
        }
        if (e instanceof DecimalDivideWithOverflowCheck average) {
            String sql = quotient(average.left(), average.right(), average.dataType(), false);
            return Optional.of(overflowing(sql, !average.nullOnOverflow(), e));
        }
        return Optional.empty();
    }

    /** Gives the SQL for e Spark's behavior on overflow. TRY would also hide the errors of e's children. */
    private static String overflowing(String sql, boolean fails, Expression e) {
        if (fails) {
            return sql;
        }
        NotPushable.unless(!e.children().exists(Arithmetic::canFail));
        return "TRY(" + sql + ")";
    }

    private static boolean isLossless(Cast cast) {
        return Cast.canUpCast(cast.child().dataType(), cast.dataType());
    }

    /** Both engines round a decimal's halves away from zero, and convert to the nearest float. */
    private String cast(Cast cast) {
        DataType from = cast.child().dataType();
        DataType to = cast.dataType();
        boolean isExact = isInteger(from) || from instanceof DecimalType;
        String sql = Syntax.cast(expressions.sql(cast.child()), to);
        if (to.equals(DataTypes.DoubleType) && (isExact || isFloat(from))
                || isInteger(from) && (isFloat(to) || to.equals(DataTypes.StringType))
                || from.equals(DataTypes.BooleanType) && isInteger(to)) {
            return sql;
        }
        return exactCast(cast, sql, isExact && to instanceof DecimalType, isInteger(from) && isInteger(to));
    }

    private static String exactCast(Cast cast, String sql, boolean toDecimal, boolean amongIntegers) {
        NotPushable.unless(toDecimal || amongIntegers);
        if (isLossless(cast)) {
            return sql;
        }
        NotPushable.unless(toDecimal || !cast.evalMode().equals(EvalMode.LEGACY()));
        return overflowing(sql, isAnsi(cast.evalMode()), cast);
    }

    /** Translates a sum, a difference or a product. */
    private String exact(BinaryArithmetic e) {
        if (e.dataType() instanceof DecimalType result) {
            return exactDecimal(e, result);
        }
        String sql = expressions.infix(e, e.symbol());
        if (isFloat(e.dataType())) {
            return sql;
        }
        NotPushable.unless(!e.evalMode().equals(EvalMode.LEGACY()));
        return overflowing(sql, isAnsi(e.evalMode()), e);
    }

    /** Where the exact type has over 38 digits, Spark may round to fewer places. That is not pushed. */
    private String exactDecimal(BinaryArithmetic e, DecimalType result) {
        DecimalType left = (DecimalType) e.left().dataType();
        DecimalType right = (DecimalType) e.right().dataType();
        String leftSql = expressions.sql(e.left());
        String rightSql = expressions.sql(e.right());
        int digits;
        if (e instanceof Multiply) {
            NotPushable.unless(result.scale() == left.scale() + right.scale());
            digits = left.precision() + right.precision();
            if (digits > SHORT_DIGITS && Math.max(left.precision(), right.precision()) <= SHORT_DIGITS) {
                leftSql = Syntax.cast(leftSql, new DecimalType(SHORT_DIGITS + 1, left.scale()));
            }
        } else {
            NotPushable.unless(result.isWiderThan(left) && result.isWiderThan(right));
            digits = Math.max(left.precision() - left.scale(), right.precision() - right.scale()) + 1 + result.scale();
            leftSql = Syntax.cast(leftSql, result);
            rightSql = Syntax.cast(rightSql, result);
        }
        String sql = Syntax.cast(leftSql + " " + e.symbol() + " " + rightSql, result);
        return digits <= MAX_DIGITS ? sql : overflowing(sql, isAnsi(e.evalMode()), e);
    }

    /** Both engines round an integer quotient toward zero, and give a remainder the sign of the dividend. */
    private String division(BinaryArithmetic e) {
        boolean fails = isAnsi(e.evalMode());
        if (e instanceof Divide && e.dataType() instanceof DecimalType result) {
            return overflowing(quotient(e.left(), e.right(), result, fails), fails, e);
        }
        DataType type = e.left().dataType();
        NotPushable.unless(type.equals(e.dataType()) && type.equals(e.right().dataType()));
        if (e instanceof Divide) {
            return "(" + expressions.sql(e.left()) + " / " + divisor(e.left(), e.right(), fails) + ")";
        }
        // The engines differ on the smallest integer over -1.
        NotPushable.unless(isInteger(type) && e.right() instanceof Literal literal
                && literal.value() instanceof Number number && number.longValue() != 0 && number.longValue() != -1);
        return expressions.infix(e, e instanceof Remainder ? "%" : "//");
    }

    /** Division by zero fails in ANSI mode unless the dividend is NULL, and is otherwise NULL. */
    private String divisor(Expression dividend, Expression divisor, boolean fails) {
        String sql = expressions.sql(divisor);
        if (!fails) {
            return "nullif(" + sql + ", 0)";
        }
        return "CASE WHEN " + sql + " <> 0 THEN " + sql + " WHEN " + sql + " = 0 AND " + expressions.sql(dividend)
                + " IS NOT NULL THEN error('Division by zero') END";
    }

    /** Divides decimals as integers, to one more place than is wanted, so that the last cast rounds as Spark does. */
    private String quotient(Expression dividend, Expression divisor, DecimalType result, boolean failsOnZero) {
        DecimalType divisorType = (DecimalType) divisor.dataType();
        int places = result.scale() + 1;
        NotPushable.unless(places + divisorType.scale() >= ((DecimalType) dividend.dataType()).scale());
        String above = shiftLeft(dividend, places + divisorType.scale());
        String below = shiftLeft(divisor(dividend, divisor, failsOnZero), divisorType, divisorType.scale());
        return Syntax.cast(shiftRight("(" + above + " // " + below + ")", places), result);
    }

    private String shiftLeft(Expression decimal, int places) {
        return shiftLeft(expressions.sql(decimal), (DecimalType) decimal.dataType(), places);
    }

    /** Returns a decimal times a power of ten, as a HUGEINT. */
    private static String shiftLeft(String decimal, DecimalType type, int places) {
        NotPushable.unless(type.precision() + places <= MAX_DIGITS);
        return "CAST(" + Syntax.cast(decimal, new DecimalType(MAX_DIGITS, type.scale())) + " * "
                + power(places) + " AS HUGEINT)";
    }

    /** Returns an integer over a power of ten, as a decimal. */
    private static String shiftRight(String integer, int places) {
        NotPushable.unless(places < MAX_DIGITS);
        return Syntax.cast(integer, new DecimalType(MAX_DIGITS, 0)) + " * " + power(-places);
    }

    private static String power(int exponent) {
        DecimalType type = new DecimalType(Math.abs(exponent) + 1, Math.max(0, -exponent));
        return Syntax.cast(Syntax.text(BigDecimal.ONE.scaleByPowerOfTen(exponent).toPlainString()), type);
    }
}
