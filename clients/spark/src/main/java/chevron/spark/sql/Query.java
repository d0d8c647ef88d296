package chevron.spark.sql;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.AttributeSet;
import org.apache.spark.sql.catalyst.expressions.ExprId;

/**
 * A SELECT under construction, whose columns stand for attributes of Spark's plan. It is immutable.
 *
 * @param ending its GROUP BY, ORDER BY or LIMIT
 * @param isOpen whether its columns are cheap expressions over the rows of FROM, which further clauses may repeat
 */
public record Query(List<Column> columns, String from, List<String> where, String ending, boolean isOpen) {
    /** An attribute and the SQL that computes it. */
    public record Column(Attribute attribute, String sql) {
    }

    /** Returns the query for some columns of a table, a view or a query in brackets. */
    public static Query of(String relation, List<Column> columns) {
        return new Query(columns, relation + " AS t", List.of(), "", true);
    }

    public String sql() {
        List<String> names = names();
        StringJoiner select = new StringJoiner(", ").setEmptyValue("true");
        for (int i = 0; i < columns.size(); i++) {
            String sql = columns.get(i).sql();
            boolean hasItsName = sql.equals("t." + names.get(i));
            select.add(hasItsName ? sql : sql + " AS " + names.get(i));
        }
        return "SELECT " + select + " FROM " + from
                + (where.isEmpty() ? "" : " WHERE " + String.join(" AND ", where)) + ending;
    }

    /** Simple names are kept, for whoever reads a plan. They are unique in any letter case. */
    private List<String> names() {
        Set<String> taken = new HashSet<>();
        List<String> names = new ArrayList<>();
        for (Column column : columns) {
            String name = column.attribute().name();
            boolean keeps = name.matches("[a-z_][a-z_0-9]*") && taken.add(name);
            names.add(Syntax.name(keeps ? name : "#" + names.size()));
        }
        return names;
    }

    public List<Attribute> attributes() {
        return columns.stream().map(Column::attribute).toList();
    }

    /** Returns a query that selects everything from this one. */
    Query nest(String alias) {
        List<String> names = names();
        List<Column> outer = IntStream.range(0, columns.size())
                .mapToObj(i -> new Column(columns.get(i).attribute(), alias + "." + names.get(i)))
                .toList();
        return new Query(outer, "(" + sql() + ") AS " + alias, List.of(), "", true);
    }

    /** Returns an equal query that is open. */
    Query open() {
        return isOpen ? this : nest("t");
    }

    /** Returns the query with only some of its columns, each of them once. */
    public Query keep(AttributeSet needed) {
        Query source = ending.isEmpty() ? this : nest("t");
        Set<ExprId> seen = new HashSet<>();
        List<Column> kept = source.columns.stream()
                .filter(column -> needed.contains(column.attribute()) && seen.add(column.attribute().exprId()))
                .toList();
        return kept.size() == columns.size() ? this : new Query(kept, source.from, source.where, "", source.isOpen);
    }

    /** Returns the rows in which a column has one of some values, or nothing if those cannot be written. */
    public Optional<Query> restrict(int column, List<Object> values) {
        Query input = nest("t");
        Column key = input.columns.get(column);
        return NotPushable.attempt(
                () -> input.filter(List.of(Expressions.in(key.sql(), values, key.attribute().dataType()))));
    }

    Query filter(List<String> conjuncts) {
        return new Query(columns, from, Stream.concat(where.stream(), conjuncts.stream()).toList(), "", true);
    }

    Query select(List<Column> selected, String newEnding) {
        Set<String> inputs = columns.stream().map(Column::sql).collect(Collectors.toSet());
        boolean staysOpen = newEnding.isEmpty() && selected.stream().map(Column::sql).allMatch(inputs::contains);
        return new Query(selected, from, where, newEnding, staysOpen);
    }
}
