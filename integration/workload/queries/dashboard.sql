-- The panels of five dashboards over TPC-H. None names a view: dashboard-views.sql has those that serve them.

-- name: pricing_summary
SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity, sum(l_extendedprice) AS gross,
       sum(l_extendedprice * (1 - l_discount)) AS revenue, avg(l_quantity) AS mean_quantity,
       avg(l_discount) AS mean_discount, count(*) AS items
FROM lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL ORDER BY ALL;

-- name: monthly_revenue
SELECT date_trunc('month', l_shipdate) AS month, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem GROUP BY month ORDER BY month;

-- name: revenue_tile
SELECT sum(l_extendedprice * (1 - l_discount)) AS revenue, count(*) AS items, max(l_extendedprice) AS largest
FROM lineitem WHERE l_shipdate >= DATE '1997-01-01' AND l_shipdate < DATE '1998-01-01';

-- name: weekly_air_freight
SELECT date_trunc('week', l_shipdate) AS week, l_shipmode, sum(l_quantity) AS quantity
FROM lineitem WHERE l_shipmode IN ('AIR', 'REG AIR') AND l_shipdate >= DATE '1997-06-01' GROUP BY ALL ORDER BY ALL;

-- name: moving_average
SELECT l_shipdate, sum(l_extendedprice) AS gross,
       avg(sum(l_extendedprice)) OVER (ORDER BY l_shipdate ROWS 6 PRECEDING) AS weekly_mean
FROM lineitem WHERE l_shipdate BETWEEN DATE '1998-01-01' AND DATE '1998-06-30' GROUP BY l_shipdate ORDER BY l_shipdate;

-- name: return_rate
SELECT year(l_shipdate) AS year, count(*) FILTER (l_returnflag = 'R') / count(*) AS returned
FROM lineitem GROUP BY year ORDER BY year;

-- name: price_spread
SELECT l_shipmode, avg(l_extendedprice) AS mean, stddev(l_extendedprice) AS spread, min(l_extendedprice) AS least
FROM lineitem GROUP BY l_shipmode ORDER BY l_shipmode;

-- name: busiest_days
SELECT l_shipdate, count(*) AS items FROM lineitem WHERE l_linestatus = 'F'
GROUP BY l_shipdate ORDER BY items DESC, l_shipdate LIMIT 10;

-- name: revenue_by_region
SELECT r_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM region JOIN nation ON r_regionkey = n_regionkey JOIN customer ON c_nationkey = n_nationkey
JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
GROUP BY r_name ORDER BY revenue DESC;

-- name: top_nations
SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM customer, orders, lineitem, nation
WHERE c_custkey = o_custkey AND l_orderkey = o_orderkey AND c_nationkey = n_nationkey
  AND o_orderdate >= DATE '1997-01-01' AND o_orderdate < DATE '1998-01-01'
GROUP BY n_name ORDER BY revenue DESC LIMIT 10;

-- name: segments_by_quarter
SELECT date_trunc('quarter', o_orderdate) AS quarter, c_mktsegment, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM orders JOIN lineitem ON o_orderkey = l_orderkey JOIN customer ON o_custkey = c_custkey GROUP BY ALL ORDER BY ALL;

-- name: urgent_share
SELECT c_mktsegment,
       sum(CASE WHEN o_orderpriority IN ('1-URGENT', '2-HIGH') THEN l_quantity ELSE 0 END) / sum(l_quantity) AS urgent
FROM lineitem JOIN orders ON l_orderkey = o_orderkey JOIN customer ON o_custkey = c_custkey
GROUP BY c_mktsegment ORDER BY c_mktsegment;

-- name: yearly_growth
WITH yearly AS (
    SELECT year(o_orderdate) AS year, sum(l_extendedprice * (1 - l_discount)) AS revenue
    FROM lineitem JOIN orders ON l_orderkey = o_orderkey JOIN customer ON o_custkey = c_custkey
    WHERE c_mktsegment = 'BUILDING' GROUP BY year)
SELECT year, revenue, revenue / lag(revenue) OVER (ORDER BY year) - 1 AS growth FROM yearly ORDER BY year;

-- name: european_discounts
SELECT n_name, avg(l_discount) AS discount, count(*) AS items
FROM lineitem JOIN orders ON l_orderkey = o_orderkey JOIN customer ON o_custkey = c_custkey
JOIN nation ON c_nationkey = n_nationkey JOIN region ON n_regionkey = r_regionkey
WHERE r_name = 'EUROPE' GROUP BY n_name ORDER BY n_name;

-- name: best_segment_of_each_nation
SELECT n_name, c_mktsegment, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM nation JOIN customer ON n_nationkey = c_nationkey JOIN orders ON c_custkey = o_custkey
JOIN lineitem ON o_orderkey = l_orderkey GROUP BY n_name, c_mktsegment
QUALIFY rank() OVER (PARTITION BY n_name ORDER BY revenue DESC) = 1 ORDER BY n_name;

-- name: promotion_effect
SELECT 100.00 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_extendedprice * (1 - l_discount) ELSE 0 END)
       / sum(l_extendedprice * (1 - l_discount)) AS promoted
FROM lineitem, part WHERE l_partkey = p_partkey AND l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01';

-- name: top_types
SELECT p_type, sum(l_extendedprice * (1 - l_discount)) AS revenue, sum(l_quantity) AS quantity
FROM part JOIN lineitem ON p_partkey = l_partkey GROUP BY p_type ORDER BY revenue DESC LIMIT 20;

-- name: makers_by_year
SELECT p_mfgr, year(l_shipdate) AS year, sum(l_quantity) AS quantity
FROM lineitem JOIN part ON l_partkey = p_partkey GROUP BY ALL ORDER BY ALL;

-- name: metals
SELECT split_part(p_type, ' ', 3) AS metal, sum(l_extendedprice * (1 - l_discount)) / sum(l_quantity) AS unit_price
FROM lineitem JOIN part ON l_partkey = p_partkey WHERE year(l_shipdate) = 1996 GROUP BY metal ORDER BY metal;

-- name: brass_by_month
SELECT date_trunc('month', l_shipdate) AS month, count(*) AS items
FROM lineitem JOIN part ON l_partkey = p_partkey WHERE p_type LIKE '%BRASS' AND p_mfgr = 'Manufacturer#3'
GROUP BY month ORDER BY month;

-- name: late_by_nation
SELECT n_name, count(*) FILTER (l_receiptdate > l_commitdate) / count(*) AS late
FROM lineitem JOIN supplier ON l_suppkey = s_suppkey JOIN nation ON s_nationkey = n_nationkey
GROUP BY n_name ORDER BY late DESC, n_name;

-- name: transit_days
SELECT l_shipmode, year(l_shipdate) AS year, avg(l_receiptdate - l_shipdate) AS days
FROM supplier JOIN lineitem ON s_suppkey = l_suppkey GROUP BY ALL ORDER BY ALL;

-- name: asian_supply
SELECT date_trunc('month', l_shipdate) AS month, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem, supplier, nation, region
WHERE l_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'ASIA'
GROUP BY month ORDER BY month;

-- name: returns_by_origin
SELECT r_name, l_shipmode, sum(l_extendedprice * (1 - l_discount)) AS lost
FROM lineitem JOIN supplier ON l_suppkey = s_suppkey JOIN nation ON s_nationkey = n_nationkey
JOIN region ON n_regionkey = r_regionkey WHERE l_returnflag = 'R' GROUP BY ALL ORDER BY ALL;

-- name: large_origins
SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem JOIN supplier ON l_suppkey = s_suppkey JOIN nation ON s_nationkey = n_nationkey GROUP BY n_name
HAVING revenue > (SELECT sum(l_extendedprice * (1 - l_discount)) / 25 FROM lineitem) ORDER BY n_name;

-- name: orders_by_month
SELECT date_trunc('month', o_orderdate) AS month, count(*) AS orders, avg(o_totalprice) AS mean
FROM orders JOIN customer ON o_custkey = c_custkey WHERE c_mktsegment <> 'MACHINERY' GROUP BY month ORDER BY month;

-- name: backlog
SELECT c_mktsegment, o_orderpriority, sum(o_totalprice) AS amount
FROM customer JOIN orders ON c_custkey = o_custkey WHERE o_orderstatus <> 'F' GROUP BY ALL ORDER BY ALL;

-- name: weekdays
SELECT dayofweek(o_orderdate) AS weekday, c_mktsegment, count(*) AS orders
FROM orders JOIN customer ON o_custkey = c_custkey GROUP BY ALL ORDER BY ALL;

-- name: largest_orders
SELECT year(o_orderdate) AS year, c_mktsegment, max(o_totalprice) AS largest, stddev(o_totalprice) AS spread
FROM orders JOIN customer ON o_custkey = c_custkey GROUP BY ALL ORDER BY ALL;

-- name: year_to_date
SELECT o_orderdate, sum(sum(o_totalprice)) OVER (ORDER BY o_orderdate) AS so_far
FROM orders JOIN customer ON o_custkey = c_custkey WHERE c_mktsegment = 'HOUSEHOLD' AND o_orderdate >= DATE '1998-01-01'
GROUP BY o_orderdate ORDER BY o_orderdate;
