package chevron.spark.sql;

import java.time.LocalDate;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.time.temporal.Temporal;
import java.util.HexFormat;
import java.util.Locale;
import java.util.Map;
import org.apache.spark.sql.catalyst.util.DateTimeUtils;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.unsafe.types.UTF8String;

/** Writes names, types and constants. */
public final class Syntax {
    private static final Map<DataType, String> TYPES = Map.ofEntries(
            Map.entry(DataTypes.BooleanType, "BOOLEAN"),
            Map.entry(DataTypes.ByteType, "TINYINT"),
            Map.entry(DataTypes.ShortType, "SMALLINT"),
            Map.entry(DataTypes.IntegerType, "INTEGER"),
            Map.entry(DataTypes.LongType, "BIGINT"),
            Map.entry(DataTypes.FloatType, "FLOAT"),
            Map.entry(DataTypes.DoubleType, "DOUBLE"),
            // A string with any collation but UTF8_BINARY is another type.
            Map.entry(DataTypes.StringType, "VARCHAR"),
            Map.entry(DataTypes.BinaryType, "BLOB"),
            Map.entry(DataTypes.DateType, "DATE"),
            Map.entry(DataTypes.TimestampNTZType, "TIMESTAMP"),
            Map.entry(DataTypes.TimestampType, "TIMESTAMPTZ"));

    private static final DateTimeFormatter MICROSECONDS =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT);

    private Syntax() {
    }

    /** Quotes a name. */
    public static String name(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    /** Quotes a string. */
    public static String text(String text) {
        return "'" + text.replace("'", "''") + "'";
    }

    /** Returns the name of a type whose values compare, group and sort alike in both engines. */
    static String type(DataType type) {
        if (type instanceof DecimalType decimal && decimal.scale() >= 0) {
            return "DECIMAL(" + decimal.precision() + ", " + decimal.scale() + ")";
        }
        NotPushable.unless(TYPES.containsKey(type));
        return TYPES.get(type);
    }

    static String cast(String sql, DataType type) {
        return "CAST(" + sql + " AS " + type(type) + ")";
    }

    /** Writes a value that is in Catalyst's form. */
    static String literal(Object value, DataType type) {
        String typeName = type(type);
        if (value == null) {
            return cast("NULL", type);
        }
        return switch (typeName) {
            case "BOOLEAN" -> value.toString();
            case "INTEGER" -> (int) value >= 0 ? value.toString() : cast(value.toString(), type);
            case "TINYINT", "SMALLINT", "BIGINT" -> cast(value.toString(), type);
            case "FLOAT", "DOUBLE" -> cast(text(value.toString()), type);
            case "VARCHAR" -> string((UTF8String) value);
            case "BLOB" -> cast(text(HexFormat.of().withPrefix("\\x").formatHex((byte[]) value)), type);
            case "DATE" -> "DATE " + text(inCommonEra(LocalDate.ofEpochDay((int) value)).toString());
            case "TIMESTAMP" -> "TIMESTAMP " + text(timestamp((long) value));
            case "TIMESTAMPTZ" -> "TIMESTAMPTZ " + text(timestamp((long) value) + "+00");
            default -> cast(text(((Decimal) value).toJavaBigDecimal().toPlainString()), type);
        };
    }

    /** SQL text is valid UTF-8 and has no NUL. Spark's strings need be neither. */
    private static String string(UTF8String value) {
        NotPushable.unless(value.isValid() && value.toString().indexOf(0) < 0);
        return text(value.toString());
    }

    private static String timestamp(long microseconds) {
        return MICROSECONDS.format(inCommonEra(DateTimeUtils.microsToLocalDateTime(microseconds)));
    }

    /** Both engines use the proleptic Gregorian calendar, but they spell only the years 1 to 9999 alike. */
    private static <T extends Temporal> T inCommonEra(T moment) {
        int year = moment.get(ChronoField.YEAR);
        NotPushable.unless(year >= 1 && year <= 9999);
        return moment;
    }
}
