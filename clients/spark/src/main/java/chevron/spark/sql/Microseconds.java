package chevron.spark.sql;

import java.util.List;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.TimeStampVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;

/** Brings timestamps to Spark's one unit. The server does so for columns, and this for those inside nested values. */
public final class Microseconds {
    private Microseconds() {
    }

    static String complaint(String column) {
        return "column " + Syntax.name(column) + " has a value that Spark cannot hold, since it is not a whole number "
                + "of microseconds; cast it to TIMESTAMP or VARCHAR in the option query";
    }

    /** Returns a field with the same layout, whose timestamps count microseconds. */
    public static Field relabel(Field field) {
        ArrowType type = field.getType();
        if (type instanceof ArrowType.Timestamp timestamp) {
            type = new ArrowType.Timestamp(org.apache.arrow.vector.types.TimeUnit.MICROSECOND, timestamp.getTimezone());
        }
        List<Field> children = field.getChildren().stream().map(Microseconds::relabel).toList();
        return new Field(field.getName(), new FieldType(field.isNullable(), type, null), children);
    }

    /** Converts the values of a relabeled vector in place, from the units in which they were sent. */
    public static void convert(FieldVector vector, Field sent, String column) {
        for (int i = 0; i < sent.getChildren().size(); i++) {
            convert(vector.getChildrenFromFields().get(i), sent.getChildren().get(i), column);
        }
        if (!(sent.getType() instanceof ArrowType.Timestamp type) || type.equals(vector.getField().getType())) {
            return;
        }
        TimeStampVector values = (TimeStampVector) vector;
        for (int row = 0; row < values.getValueCount(); row++) {
            if (!values.isNull(row)) {
                values.set(row, convert(values.get(row), type, column));
            }
        }
    }

    private static long convert(long value, ArrowType.Timestamp type, String column) {
        return switch (type.getUnit()) {
            case SECOND -> Math.multiplyExact(value, 1_000_000);
            case MILLISECOND -> Math.multiplyExact(value, 1_000);
            case MICROSECOND -> value;
            case NANOSECOND -> {
                if (value % 1_000 != 0) {
                    throw new ArithmeticException(complaint(column));
                }
                yield value / 1_000;
            }
        };
    }
}
