-- TPC-H queries with explicit joins, other constants, and the rewrites that an optimizer should find by itself.

-- name: q02_joins
SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
FROM partsupp
INNER JOIN part ON ps_partkey = p_partkey
INNER JOIN supplier ON ps_suppkey = s_suppkey
INNER JOIN nation ON s_nationkey = n_nationkey
INNER JOIN region ON n_regionkey = r_regionkey
WHERE p_size = 25 AND p_type LIKE '%BRASS' AND r_name = 'EUROPE'
  AND ps_supplycost = (
    SELECT min(ps_supplycost)
    FROM partsupp AS offer
    INNER JOIN supplier AS seller ON ps_suppkey = s_suppkey
    INNER JOIN nation AS home ON s_nationkey = n_nationkey
    INNER JOIN region AS area ON n_regionkey = r_regionkey
    WHERE ps_partkey = p_partkey AND r_name = 'EUROPE')
ORDER BY s_acctbal DESC, n_name, s_name, p_partkey;

-- name: q07_nation_pairs
SELECT seller.n_nationkey, seller.n_name, buyer.n_nationkey, buyer.n_name
FROM nation AS seller CROSS JOIN nation AS buyer
WHERE (seller.n_name = 'GERMANY' AND buyer.n_name = 'FRANCE') OR (seller.n_name = 'FRANCE' AND buyer.n_name = 'GERMANY');

-- name: q07_joins
SELECT seller.n_name AS supp_nation, buyer.n_name AS cust_nation, extract(year FROM l_shipdate) AS l_year,
       sum(l_extendedprice * (1 - l_discount)) AS revenue
FROM lineitem
INNER JOIN supplier ON l_suppkey = s_suppkey
INNER JOIN orders ON l_orderkey = o_orderkey
INNER JOIN customer ON o_custkey = c_custkey
INNER JOIN nation AS seller ON s_nationkey = seller.n_nationkey
INNER JOIN nation AS buyer ON c_nationkey = buyer.n_nationkey
WHERE ((seller.n_name = 'GERMANY' AND buyer.n_name = 'FRANCE') OR (seller.n_name = 'FRANCE' AND buyer.n_name = 'GERMANY'))
  AND l_shipdate BETWEEN '1995-01-01' AND '1996-12-31'
GROUP BY supp_nation, cust_nation, l_year
ORDER BY supp_nation, cust_nation, l_year;

-- name: q09_joins
SELECT nation, o_year, sum(amount) AS sum_profit
FROM (
  SELECT n_name AS nation, extract(year FROM o_orderdate) AS o_year,
         l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity AS amount
  FROM lineitem
  INNER JOIN part ON l_partkey = p_partkey
  INNER JOIN supplier ON l_suppkey = s_suppkey
  INNER JOIN nation ON s_nationkey = n_nationkey
  INNER JOIN partsupp ON l_partkey = ps_partkey AND l_suppkey = ps_suppkey
  INNER JOIN orders ON l_orderkey = o_orderkey
  WHERE p_name LIKE '%grey%') AS profit
GROUP BY nation, o_year
ORDER BY nation, o_year DESC;

-- name: q09_composite_key
SELECT count(*) FROM lineitem JOIN partsupp ON l_partkey = ps_partkey AND l_suppkey = ps_suppkey;

-- name: q11_joins
SELECT ps_partkey, sum(ps_supplycost * ps_availqty) AS stock_value
FROM partsupp
INNER JOIN supplier ON ps_suppkey = s_suppkey
INNER JOIN nation ON s_nationkey = n_nationkey
WHERE n_name = 'JAPAN'
GROUP BY ps_partkey
HAVING sum(ps_supplycost * ps_availqty) > (
  SELECT sum(ps_supplycost * ps_availqty) * 0.0001
  FROM partsupp
  INNER JOIN supplier ON ps_suppkey = s_suppkey
  INNER JOIN nation ON s_nationkey = n_nationkey
  WHERE n_name = 'JAPAN')
ORDER BY stock_value DESC;

-- name: q15_joins
WITH revenue AS (
  SELECT l_suppkey AS supplier_no, sum(l_extendedprice * (1 - l_discount)) AS total_revenue
  FROM lineitem
  WHERE l_shipdate >= '1997-09-01' AND l_shipdate < '1997-12-01'
  GROUP BY l_suppkey)
SELECT s_suppkey, s_name, s_address, s_phone, total_revenue
FROM supplier INNER JOIN revenue ON s_suppkey = supplier_no
WHERE total_revenue = (SELECT max(total_revenue) FROM revenue)
ORDER BY s_suppkey;

-- name: q15_repeated_subquery
SELECT s_suppkey, s_name, s_address, s_phone, total_revenue
FROM supplier
INNER JOIN (
  SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) AS total_revenue
  FROM lineitem WHERE l_shipdate >= '1997-09-01' AND l_shipdate < '1997-12-01' GROUP BY l_suppkey
) AS revenue ON s_suppkey = l_suppkey
WHERE total_revenue = (
  SELECT max(total_revenue) FROM (
    SELECT sum(l_extendedprice * (1 - l_discount)) AS total_revenue
    FROM lineitem WHERE l_shipdate >= '1997-09-01' AND l_shipdate < '1997-12-01' GROUP BY l_suppkey) AS again)
ORDER BY s_suppkey;

-- name: q17_joins
SELECT sum(l_extendedprice) / 7.0 AS avg_yearly
FROM lineitem INNER JOIN part ON l_partkey = p_partkey
WHERE p_brand = 'Brand#13' AND p_container = 'MED CAN'
  AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM lineitem AS other WHERE l_partkey = p_partkey);

-- name: q17_decorrelated
SELECT sum(l_extendedprice) / 7.0 AS avg_yearly
FROM lineitem
INNER JOIN part ON lineitem.l_partkey = p_partkey
INNER JOIN (SELECT l_partkey, 0.2 * avg(l_quantity) AS threshold FROM lineitem GROUP BY l_partkey) AS usual
  ON usual.l_partkey = p_partkey
WHERE p_brand = 'Brand#13' AND p_container = 'MED CAN' AND l_quantity < usual.threshold;
