package chevron.spark.sql;

import org.apache.arrow.vector.types.pojo.Field;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.util.ArrowUtils;

/**
 * A column of a table as Spark sees it.
 *
 * @param sql an expression over the alias t. It makes any conversion on the server, so that whatever is pushed above
 *     it works on the values that Spark would have got
 */
public record TableColumn(String name, DataType type, String sql) {
    private static final String TYPE_NAME = "ARROW:FLIGHT:SQL:TYPE_NAME";
    /** Present where the server sends an unsigned integer as a wider signed one. */
    private static final String OWN_TYPE_NAME = "chevron.type";

    public static TableColumn of(Field field) {
        String name = field.getName();
        String column = "t." + Syntax.name(name);
        if (!hasSparkType(field)) {
            return new TableColumn(name, DataTypes.StringType, Syntax.cast(column, DataTypes.StringType));
        }
        DataType type = ArrowUtils.fromArrowField(Microseconds.relabel(field));
        String own = field.getMetadata().getOrDefault(OWN_TYPE_NAME, field.getMetadata().get(TYPE_NAME));
        String sql = switch (own) {
            case "VARIANT" -> Syntax.cast("CAST(" + column + " AS JSON)", type);
            case "TIMESTAMP_NS" -> "CASE WHEN epoch_ns(" + column + ") % 1000 <> 0 THEN error("
                    + Syntax.text(Microseconds.complaint(name)) + ") ELSE " + Syntax.cast(column, type) + " END";
            default -> needsCast(own, type) ? Syntax.cast(column, type) : column;
        };
        return new TableColumn(name, type, sql);
    }

    private static boolean needsCast(String own, DataType type) {
        return NotPushable.attempt(() -> Syntax.type(type).replace(" ", ""))
                .filter(wanted -> !wanted.equals(own.replace(" ", ""))
                        && !(type.equals(DataTypes.TimestampType) && own.equals("TIMESTAMP WITH TIME ZONE")))
                .isPresent();
    }

    private static boolean hasSparkType(Field field) {
        return switch (field.getType().getTypeID()) {
            case Time, Interval, Null -> false;
            default -> field.getChildren().stream().allMatch(TableColumn::hasSparkType);
        };
    }
}
