-- Queries over TPC-H whose state is several times a memory limit of 1 GB at scale 10.

-- name: group_text_keys
SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM lineitem GROUP BY l_comment || l_orderkey);

-- name: self_join
SELECT count(*), max(b.l_comment)
FROM lineitem a JOIN lineitem b ON a.l_orderkey = b.l_orderkey AND a.l_linenumber = b.l_linenumber
WHERE a.l_partkey >= b.l_suppkey;

-- name: window_by_text
SELECT max(place), sum(running) FROM (
  SELECT rank() OVER by_text AS place, sum(l_quantity) OVER by_text AS running FROM lineitem WINDOW by_text AS (ORDER BY l_comment));
