-- The materialized views for dashboard.sql, one for each dashboard.

-- name: shipping
SELECT l_shipdate, l_shipmode, l_returnflag, l_linestatus, count(*) AS items, sum(l_quantity) AS quantity,
       sum(l_extendedprice) AS gross, sum(l_extendedprice * (1 - l_discount)) AS revenue, avg(l_discount) AS discount,
       stddev(l_extendedprice) AS spread, min(l_extendedprice) AS least, max(l_extendedprice) AS largest
FROM lineitem GROUP BY ALL;

-- name: markets
SELECT date_trunc('month', o_orderdate) AS month, c_nationkey, c_mktsegment, o_orderpriority, count(*) AS items,
       sum(l_quantity) AS quantity, sum(l_extendedprice * (1 - l_discount)) AS revenue, avg(l_discount) AS discount
FROM lineitem JOIN orders ON l_orderkey = o_orderkey JOIN customer ON o_custkey = c_custkey GROUP BY ALL;

-- name: products
SELECT date_trunc('month', l_shipdate) AS month, p_mfgr, p_type, count(*) AS items, sum(l_quantity) AS quantity,
       sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem JOIN part ON l_partkey = p_partkey GROUP BY ALL;

-- name: origins
SELECT date_trunc('month', l_shipdate) AS month, s_nationkey, l_shipmode, l_returnflag, count(*) AS items,
       count(*) FILTER (l_receiptdate > l_commitdate) AS late, avg(l_receiptdate - l_shipdate) AS days,
       sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem JOIN supplier ON l_suppkey = s_suppkey GROUP BY ALL;

-- name: order_intake
SELECT o_orderdate, o_orderstatus, o_orderpriority, c_mktsegment, count(*) AS orders, sum(o_totalprice) AS amount,
       max(o_totalprice) AS largest, stddev(o_totalprice) AS spread
FROM orders JOIN customer ON o_custkey = c_custkey GROUP BY ALL;
