-- A site's visits: ten million at scale 1. Every value is a hash of its row number, so the data is the same everywhere.
CREATE TEMP MACRO scaled(n) AS greatest(10, (n * $scale)::BIGINT);
CREATE TEMP MACRO uniform(i, salt) AS (hash(i::VARCHAR || salt) % 1000000007) / 1000000007;
CREATE TEMP MACRO below(n, i, salt) AS floor(n * uniform(i, salt))::BIGINT;
-- A fifth of the draws fall on the first 0.2% of the values.
CREATE TEMP MACRO skewed(n, i, salt) AS floor(n * pow(uniform(i, salt), 4))::BIGINT;
CREATE TEMP MACRO sometimes(share, i, salt, value) AS CASE WHEN uniform(i, salt) < share THEN value END;
CREATE TEMP MACRO word(n) AS [
  'garden', 'Kettle', 'river', 'winter', 'coffee', 'Lamp', 'travel', 'bicycle', 'paper', 'Music', 'orange', 'café',
  'mountain', 'wool', 'Camera', 'bread', 'harbour', 'pencil', 'Straße', 'forest', 'button', 'silver', 'window'][1 + n % 23];
CREATE TEMP MACRO phrase(n) AS word(n) || ' ' || word(n // 23) || ' ' || word(n // 529) || ' ' || (n // 12167);
CREATE TEMP MACRO product_code(n) AS 'SKU-' || upper(left(md5(n::VARCHAR), 12));
CREATE TEMP MACRO country(n) AS chr((65 + n % 26)::INTEGER) || chr((65 + n // 26)::INTEGER);

CREATE TABLE visits AS
SELECT
  i AS id,
  TIMESTAMP '2024-01-01' + to_seconds(i * 7776000 // scaled(10000000) + below(600, i, 'time')) AS visited,
  (hash(skewed(scaled(2000000), i, 'user')) >> 1)::BIGINT AS user_id,
  skewed(5000, i, 'site')::INTEGER AS site,
  sometimes(0.97, i, 'located', country(skewed(200, i, 'country'))) AS country,
  ['phone', 'desktop', 'tablet', 'tv', 'watch'][1 + skewed(5, i, 'device')] AS device,
  'https://' || word(page) || (page % 997) || '.example/' || word(page // 23) || '/' || page || '?ref=' || word(page // 7) AS url,
  phrase(page // 3) AS title,
  sometimes(0.2, i, 'searched', phrase(skewed(scaled(1000000), i, 'search'))) AS search,
  sometimes(0.6, i, 'shopping', product_code(skewed(scaled(100000), i, 'product'))) AS product,
  [200, 304, 404, 500][1 + skewed(4, i, 'status')]::SMALLINT AS status,
  sometimes(0.9, i, 'timed', skewed(600000, i, 'duration')::INTEGER) AS duration,
  sometimes(0.1, i, 'paid', (skewed(100000, i, 'amount') / 100)::DECIMAL(10, 2)) AS amount,
  uniform(i, 'score') * 100 AS score,
  uniform(i, 'mobile') < 0.3 AS returning_user,
  sometimes(0.9, i, 'tagged', [word(skewed(23, i * 4 + t, 'tag')) FOR t IN range(below(4, i, 'tags'))]) AS tags,
  {'browser': word(skewed(9, i, 'browser')), 'version': below(40, i, 'version')::INTEGER, 'width': (320 + 16 * below(100, i, 'width'))::INTEGER} AS client
FROM (SELECT i, skewed(scaled(3000000), i, 'page') AS page FROM range(scaled(10000000)) AS r(i));

CREATE TABLE users AS
SELECT (hash(i) >> 1)::BIGINT AS user_id, word(i) || i || '@mail.example' AS email, country(skewed(200, i, 'home')) AS home,
  sometimes(0.8, i, 'told', (16 + below(70, i, 'age'))::INTEGER) AS age, DATE '2015-01-01' + below(3300, i, 'joined')::INTEGER AS joined
FROM range(scaled(2000000)) AS r(i) WHERE uniform(i, 'registered') < 0.9;

CREATE TABLE products AS
SELECT product_code(i) AS product, word(below(23, i, 'category')) AS category, (1 + below(50000, i, 'price') / 100)::DECIMAL(10, 2) AS price
FROM range(scaled(100000)) AS r(i);

CREATE TABLE campaigns AS
SELECT i::INTEGER AS campaign, below(5000, i, 'target')::INTEGER AS site, word(below(7, i, 'channel')) AS channel,
  TIMESTAMP '2024-01-01' + to_seconds(i * 500) AS started
FROM range(15000) AS r(i);
