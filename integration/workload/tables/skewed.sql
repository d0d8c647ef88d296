-- A shop whose keys are skewed and whose columns depend on each other, within tables and across them.
CREATE TEMP MACRO scaled(n) AS greatest(10, (n * $scale)::BIGINT);
CREATE TEMP MACRO chance(i, salt) AS (hash(i::VARCHAR || salt) % 1000000007) / 1000000007;
CREATE TEMP MACRO power_law(n, exponent, i, salt) AS floor(n * pow(chance(i, salt), exponent))::BIGINT;

CREATE TABLE cities AS SELECT i AS city_id, 'city ' || i AS city, 'country ' || floor(sqrt(i))::INTEGER AS country FROM range(400) r(i);

CREATE TABLE days AS
SELECT i AS day_id, day, year(day) AS year, month(day) AS month, dayofweek(day) IN (0, 6) AS weekend
FROM (SELECT i, DATE '1980-01-01' + i::INTEGER AS day FROM range(25000) r(i));

-- The first products sell most. They are the cheap ones, and a brand makes one category.
CREATE TABLE products AS
SELECT i AS product_id, 'brand ' || brand AS brand, 'category ' || brand // 10 AS category, (1 + brand * 2 + i % 5)::DECIMAL(8, 2) AS price,
  ['plain', 'plain', 'plain', 'organic', 'imported'][1 + (i + brand // 50) % 5] || ' item ' || i AS title
FROM (SELECT i, i * 200 // scaled(10000) AS brand FROM range(scaled(10000)) r(i));

-- The first customers buy most, and most live in the first cities.
CREATE TABLE customers AS
SELECT i AS customer_id, power_law(400, 3, i, 'city') AS city_id,
  CASE WHEN i < scaled(200000) // 50 THEN 'gold' WHEN i < scaled(200000) // 5 THEN 'silver' ELSE 'basic' END AS tier,
  age, CASE WHEN age < 25 THEN 'student' WHEN age > 65 THEN 'retired' ELSE 'working' END AS occupation
FROM (SELECT i, 18 + power_law(70, 1.5, i, 'age') AS age FROM range(scaled(200000)) r(i));

-- Business grows over four of the calendar's years, and only recent orders are open.
CREATE TABLE orders AS
SELECT i AS order_id, power_law(scaled(200000), 3, i, 'customer') AS customer_id, day_id,
  CASE WHEN day_id > 16400 AND chance(i, 'open') < 0.8 THEN 'open' ELSE 'closed' END AS status,
  CASE WHEN chance(i, 'coupon') < 0.1 THEN power_law(50, 2, i, 'code') END AS coupon
FROM (SELECT i, 16435 - power_law(1461, 2, i, 'day') AS day_id FROM range(scaled(1000000)) r(i));

CREATE TABLE items AS
SELECT order_id, line, product_id, 1 + power_law(20, 4, order_id * 8 + line, 'quantity') AS quantity, day_id + line AS shipped_id, product_id % 20 AS warehouse
FROM (
  SELECT order_id, day_id, line, power_law(scaled(10000), 4, order_id * 8 + line, 'product') AS product_id
  FROM orders, range(5) l(line) WHERE line <= order_id % 5
) ORDER BY order_id, line;

CREATE TABLE stock AS SELECT product_id, product_id % 20 AS warehouse, power_law(1000, 2, product_id, 'stock') AS on_hand FROM products;
