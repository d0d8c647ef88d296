// Package materialized answers parts of a plan from the stored rows of materialized views.
//
// # Cores
//
// A view is always bound as a plain one. What is stored is its [Core]: the highest aggregate that all its rows pass
// through, or without one the whole view but its final sort. HAVING, windows and a top-N above the aggregate are
// computed by each query. An aggregate is stored as states that merge, with the number of rows in each group:
//
//	SELECT sold::DATE AS day, shop, avg(price) FROM sales WHERE price > 0 GROUP BY ALL
//
//	day         shop  count(*)  sum(price)  count(price)
//	2024-03-01  7     2         30          2
//	2024-03-02  7     1         12          1
//
// # Matching
//
// The method is that of Goldstein and Larson, "Optimizing Queries Using Materialized Views" (2001). Below an aggregate,
// a core and a query each have a block: filters, projections and joins over leaves. A leaf is a scan, or any other
// plan, which is then compared as a whole. So a view that is nothing but a union or a window is a block with one leaf.
//
// Columns, expressions and leaves are compared by names that are digests of their canonical text. Columns that the
// core's joins make equal have one name. A core serves a block if
//
//   - each of its leaves has a partner in the block (match.go),
//   - the block's conjuncts imply its own (condition.go),
//   - the block's other conjuncts and joins, and the query's keys, can be computed from the stored columns
//     (compensation.go), which for dates and timestamps may take a roll-up (grain.go), and
//   - each of the query's calls follows from the stored states and keys (state.go, replacement.go).
//
// So the rows above give
//
//	SELECT month(sold), region, sum(price) FROM sales JOIN shops USING (shop) WHERE price > 0 GROUP BY ALL
//
// The rule runs before all others, on plans that no snapshot's facts have shaped, so a core holds for every snapshot.
// A Barrier is a leaf: views are used inside one or outside it, and never across.
//
// # The remainder
//
// A block is linear in each table that it scans and does not attach by an outer, semi or anti join: its rows are those
// over some parts of that table, and those over the others. What is not stored is therefore a list of boxes, each a
// choice of parts for each such table. The query's own block is run over each, with its own filters and keys, and its
// states are merged with the stored ones.
package materialized
