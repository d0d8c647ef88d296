-- chevron: {"materialized":{}}
SELECT shop, sold, avg(price), stddev(price), approx_count_distinct(id % 10), max(to_days(-id::INT))
		FROM sales WHERE price > 0 GROUP BY ALL
