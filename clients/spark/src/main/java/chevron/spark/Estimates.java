package chevron.spark;

import chevron.spark.flight.Plan;
import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.spark.sql.catalyst.expressions.Cast;
import org.apache.spark.sql.catalyst.expressions.EvalMode;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.connector.expressions.FieldReference;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.colstats.ColumnStatistics;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import scala.Option;

/** A server's estimates in Spark's form, by which Spark picks the side of a join to broadcast. */
record Estimates(OptionalLong sizeInBytes, OptionalLong numRows, Map<NamedReference, ColumnStatistics> columnStats)
        implements Statistics {

    /** What Spark itself adds to the size of each row. */
    private static final int ROW_OVERHEAD = 8;

    private record OfColumn(
            OptionalLong distinctCount, OptionalLong nullCount, OptionalLong avgLen, Optional<Object> min,
            Optional<Object> max) implements ColumnStatistics {
    }

    /** Returns the estimates for a plan whose columns are those of the schema. */
    static Estimates ofResult(Plan plan, StructType schema) {
        return of(plan, plan.bytes(), schema, IntStream.range(0, schema.size()).boxed().toList());
    }

    /** Returns the estimates for some columns of a plan, which are found by name. */
    static Estimates ofColumns(Plan plan, StructType schema) {
        List<String> names = plan.schema().getFields().stream().map(Field::getName).toList();
        double bytes = (double) plan.rows() * schema.defaultSize();
        return of(plan, bytes, schema, Stream.of(schema.fieldNames()).map(names::indexOf).toList());
    }

    private static Estimates of(Plan plan, double bytes, StructType schema, List<Integer> positions) {
        if (plan.rows() < 0 || bytes < 0) {
            return new Estimates(OptionalLong.empty(), OptionalLong.empty(), Map.of());
        }
        Map<NamedReference, ColumnStatistics> columns = new HashMap<>();
        for (int i = 0; i < schema.size(); i++) {
            JsonNode column = plan.columns().path(positions.get(i));
            DataType type = schema.apply(i).dataType();
            if (column.isObject()) {
                columns.put(FieldReference.column(schema.apply(i).name()), new OfColumn(
                        count(column.path("distinct")), count(column.path("nulls")), count(column.path("bytes")),
                        bound(column.path("min"), type), bound(column.path("max"), type)));
            }
        }
        // An estimate is never 0, which Spark could take for the fact that there are no rows.
        long rows = Math.max(1, plan.rows());
        long size = (long) (bytes + (double) rows * ROW_OVERHEAD);
        return new Estimates(OptionalLong.of(size), OptionalLong.of(rows), columns);
    }

    private static OptionalLong count(JsonNode number) {
        return number.isNumber() ? OptionalLong.of(Math.round(number.asDouble())) : OptionalLong.empty();
    }

    /** Spark estimates with the bounds of these types only, and takes them to be finite. */
    private static Optional<Object> bound(JsonNode text, DataType type) {
        boolean isUsed = type instanceof NumericType || type.equals(DataTypes.DateType)
                || type.equals(DataTypes.TimestampType);
        if (!isUsed || !text.isTextual() || !text.asText().matches("-?\\d.*")) {
            return Optional.empty();
        }
        Literal value = Literal.create(text.asText(), DataTypes.StringType);
        Cast cast = new Cast(value, type, Option.apply("UTC"), EvalMode.TRY());
        return Optional.ofNullable(cast.eval(null));
    }
}
