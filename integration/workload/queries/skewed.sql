-- name: popular_category
SELECT brand, sum(quantity) FROM items JOIN products USING (product_id) WHERE category = 'category 0' GROUP BY brand;
-- name: rare_category
SELECT brand, sum(quantity) FROM items JOIN products USING (product_id) WHERE category = 'category 17' GROUP BY brand;
-- name: dependent_columns
SELECT count(*) FROM items JOIN products USING (product_id) WHERE category = 'category 3' AND brand = 'brand 31' AND price < 70;
-- name: pattern
SELECT category, count(*) FROM items JOIN products USING (product_id) WHERE title LIKE 'organic%' AND quantity > 10 GROUP BY category;
-- name: best_customers
SELECT occupation, count(*) FROM orders JOIN customers USING (customer_id) WHERE tier = 'gold' GROUP BY occupation;
-- name: students
SELECT tier, count(*) FROM orders JOIN customers USING (customer_id) WHERE occupation = 'student' AND age < 25 AND coupon IS NOT NULL GROUP BY tier;
-- name: large_city
SELECT tier, count(*) FROM orders JOIN customers USING (customer_id) JOIN cities USING (city_id) WHERE city = 'city 0' GROUP BY tier;
-- name: small_country
SELECT city, count(*) FROM orders JOIN customers USING (customer_id) JOIN cities USING (city_id) WHERE country = 'country 18' GROUP BY city;
-- name: last_year
SELECT month, count(*) FROM orders JOIN days USING (day_id) WHERE year = 2024 GROUP BY month;
-- name: first_year
SELECT tier, count(*) FROM orders JOIN days USING (day_id) JOIN customers USING (customer_id) WHERE year = 2021 AND weekend GROUP BY tier;
-- name: open_orders
SELECT category, sum(quantity) FROM orders JOIN items USING (order_id) JOIN products USING (product_id) WHERE status = 'open' AND shipped_id > 16400 GROUP BY category;
-- name: late_shipments
SELECT count(*) FROM orders JOIN items USING (order_id) WHERE day_id < 16300 AND shipped_id >= 16290;
-- name: composite_key
SELECT sum(quantity) FROM items JOIN stock USING (product_id, warehouse) WHERE on_hand > 500;
-- name: never_ordered
SELECT tier, count(*) FROM customers c WHERE NOT EXISTS (FROM orders o WHERE o.customer_id = c.customer_id) GROUP BY tier;
-- name: star
SELECT country, sum(quantity * price)
FROM items JOIN orders USING (order_id) JOIN products USING (product_id) JOIN customers USING (customer_id) JOIN cities USING (city_id) JOIN days USING (day_id)
WHERE tier = 'gold' AND category = 'category 0' AND year = 2024 AND month = 12 GROUP BY country;
