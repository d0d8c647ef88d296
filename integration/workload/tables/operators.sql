-- A column of each type: ten million rows at scale 1. Every value is a hash of its row number.
CREATE TEMP MACRO scaled(n) AS greatest(10, (n * $scale)::BIGINT);
CREATE TEMP MACRO below(n, i, salt) AS (hash(i::VARCHAR || salt) % n::UBIGINT)::BIGINT;

CREATE TABLE facts AS
SELECT
  i AS id,
  below(100, i, 'few')::INTEGER AS few,
  below(scaled(1000000), i, 'many')::INTEGER AS many,
  (hash(below(scaled(1000000), i, 'many')) >> 1)::BIGINT AS sparse,
  CASE WHEN below(10, i, 'null') > 0 THEN below(100000, i, 'maybe')::INTEGER END AS maybe,
  (1 + below(1000000000, i, 'real')) / 1000 AS measure,
  (below(10000000, i, 'money') / 100)::DECIMAL(12, 2) AS money,
  DATE '2000-01-01' + below(9000, i, 'day')::INTEGER AS day,
  TIMESTAMP '2020-01-01' + to_seconds(below(150000000, i, 'moment')) AS moment,
  'label ' || below(1000, i, 'label') AS label,
  'Item ' || left(md5(i::VARCHAR), (8 + i % 16)::INTEGER) || ' of ' || below(100000, i, 'note') AS note,
  below(1000000000, i, 'digits')::VARCHAR AS digits,
  strftime(TIMESTAMP '2020-01-01' + to_seconds(below(150000000, i, 'stamp')), '%Y-%m-%d %H:%M:%S') AS stamp,
  '{"n": ' || below(1000, i, 'n') || ', "inner": {"name": "x' || i % 5000 || '"}}' AS document,
  [below(1000, i * 8 + e, 'element')::INTEGER FOR e IN range(i % 6)] AS numbers,
  {'a': below(1000, i, 'a')::INTEGER, 'b': 'b' || i % 50} AS pair,
  MAP {'x': i % 7, 'y' || i % 3: i % 11} AS attributes
FROM range(scaled(10000000)) AS r(i);

CREATE TABLE keys AS
SELECT i::INTEGER AS many, (hash(i) >> 1)::BIGINT AS sparse, below(100, i, 'few')::INTEGER AS few, below(1000, i, 'weight')::INTEGER AS weight,
  i * 10 AS low, i * 10 + 14 AS high, TIMESTAMP '2020-01-01' + to_seconds(i * 150000000 // scaled(1000000)) AS moment
FROM range(scaled(1000000)) AS r(i) WHERE i % 4 > 0;

CREATE TABLE labels AS SELECT 'label ' || i AS label, i::INTEGER AS weight FROM range(1000) AS r(i);
