-- Everyday analytics. Where a full result would be large, an outer aggregate or a deep OFFSET
-- keeps the work and drops the transfer.

-- name: count_filtered
SELECT count(*), avg(duration) FROM visits WHERE status <> 200 AND returning_user;

-- name: point_lookup
SELECT id, visited, url FROM visits WHERE user_id = (SELECT max(user_id) FROM users);

-- name: time_window
SELECT date_trunc('hour', visited) AS hour, count(*) AS hits, sum(amount) AS revenue
FROM visits WHERE visited >= '2024-02-05' AND visited < '2024-02-12' GROUP BY hour ORDER BY hour;

-- name: daily_trend
SELECT visited::DATE AS day, device, count(*) AS hits, avg(score) AS score FROM visits GROUP BY ALL ORDER BY ALL;

-- name: group_few
SELECT country, device, count(*), sum(amount), avg(duration), max(score) FROM visits GROUP BY country, device;

-- name: group_users
SELECT user_id, count(*) AS hits, sum(duration) AS spent FROM visits GROUP BY user_id ORDER BY hits DESC, user_id LIMIT 10;

-- name: group_urls
SELECT url, count(*) AS hits FROM visits GROUP BY url ORDER BY hits DESC, url LIMIT 10;

-- name: group_searches
SELECT search, device, count(*) AS hits FROM visits WHERE search IS NOT NULL GROUP BY ALL ORDER BY hits DESC, search, device LIMIT 10;

-- name: group_nearly_unique
SELECT count(*), max(hits), sum(best) FROM (
  SELECT count(*) AS hits, max(score) AS best FROM visits GROUP BY user_id, site, country, product);

-- name: group_statistics
SELECT site, stddev(score), corr(score, duration), max(duration) - min(duration) AS spread FROM visits GROUP BY site HAVING count(*) > 100;

-- name: rollup
SELECT country, device, status, count(*), sum(amount) FROM visits GROUP BY ROLLUP (country, device, status);

-- name: distinct_users
SELECT count(DISTINCT user_id) FROM visits;

-- name: distinct_text
SELECT count(DISTINCT title), count(DISTINCT search) FROM visits;

-- name: distinct_per_group
SELECT country, count(DISTINCT user_id) AS people, count(*) AS hits FROM visits GROUP BY country ORDER BY people DESC, country LIMIT 10;

-- name: like
SELECT count(*) FROM visits WHERE url LIKE '%coffee%' AND title NOT LIKE '%river%';

-- name: ilike
SELECT device, count(*), min(title) FROM visits WHERE title ILIKE '%kettle%lamp%' GROUP BY device;

-- name: regexp_filter
SELECT count(*) FROM visits WHERE regexp_matches(url, '/(paper|pencil)/[0-9]*7\?');

-- name: regexp_hosts
SELECT regexp_extract(url, '^https?://([^/]+)/', 1) AS host, count(*) AS hits, avg(length(url)) AS size
FROM visits GROUP BY host ORDER BY hits DESC, host LIMIT 20;

-- name: top_wide_rows
SELECT * FROM visits ORDER BY score DESC, id LIMIT 100;

-- name: top_text
SELECT id, search, url FROM visits WHERE search IS NOT NULL ORDER BY search, visited, id LIMIT 50;

-- name: sort_numbers
SELECT id, duration, score FROM visits ORDER BY duration DESC, score, id OFFSET $all_but_ten;

-- name: sort_text
SELECT id, url FROM visits ORDER BY url, id OFFSET $all_but_ten;

-- name: window_top_per_site
SELECT count(*), sum(score) FROM (
  SELECT score FROM visits QUALIFY row_number() OVER (PARTITION BY site ORDER BY score DESC, id) <= 2);

-- name: window_sessions
SELECT count(*) FILTER (WHERE previous IS NULL OR visited - previous > INTERVAL 30 MINUTE) AS sessions
FROM (SELECT visited, lag(visited) OVER (PARTITION BY user_id ORDER BY visited) AS previous FROM visits);

-- name: window_moving_average
SELECT device, max(smooth) FROM (
  SELECT device, avg(duration) OVER (PARTITION BY country ORDER BY id ROWS 99 PRECEDING) AS smooth FROM visits) GROUP BY device;

-- name: quantiles
SELECT quantile_cont(score, [0.5, 0.9, 0.99]), quantile_disc(duration, 0.95) FROM visits;

-- name: median_per_group
SELECT country, device, median(duration) FROM visits GROUP BY country, device;

-- name: join_large
SELECT age // 10 AS decade, count(*), sum(amount) FROM visits JOIN users USING (user_id) GROUP BY decade;

-- name: join_text_key
SELECT category, count(*), sum(price) FROM visits LEFT JOIN products USING (product) GROUP BY category;

-- name: join_many_to_many
SELECT channel, count(*), avg(score) FROM visits JOIN campaigns USING (site) WHERE visited >= started GROUP BY channel;

-- name: join_anti
SELECT home, count(*) FROM users WHERE NOT EXISTS (SELECT 1 FROM visits WHERE visits.user_id = users.user_id AND amount > 0) GROUP BY home;

-- name: nested_struct
SELECT client.browser, count(*), avg(client.width) FROM visits WHERE client.version >= 30 GROUP BY client.browser;

-- name: nested_unnest
SELECT tag, count(*) FROM (SELECT unnest(tags) AS tag FROM visits) GROUP BY tag;

-- name: nested_contains
SELECT device, count(*), sum(len(tags)) FROM visits WHERE list_contains(tags, 'coffee') GROUP BY device;
