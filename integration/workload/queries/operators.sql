-- One query for each operator and each family of functions, under an aggregate that keeps the result small.

-- name: scan_sum
SELECT sum(many), sum(measure), sum(money), max(day) FROM facts;

-- name: filter_numbers
SELECT count(*) FROM facts WHERE few < 50 AND measure > 1000 AND maybe <> 7;

-- name: filter_or_in
SELECT count(*) FROM facts WHERE few IN (1, 5, 9, 33, 70) OR label IN ('label 1', 'label 22') OR maybe IS NULL;

-- name: aggregate_few
SELECT few, count(*), sum(money), avg(measure), min(day) FROM facts GROUP BY few;

-- name: aggregate_dense
SELECT count(*), max(total) FROM (SELECT sum(money) AS total FROM facts GROUP BY many);

-- name: aggregate_sparse
SELECT count(*), max(total) FROM (SELECT sum(money) AS total FROM facts GROUP BY sparse);

-- name: aggregate_text
SELECT count(*), max(total) FROM (SELECT count(*) AS total FROM facts GROUP BY note);

-- name: aggregate_distinct
SELECT few, count(DISTINCT maybe) FROM facts GROUP BY few;

-- name: aggregate_filtered
SELECT few, sum(money) FILTER (WHERE maybe > 500), count(*) FILTER (WHERE measure < 9000) FROM facts GROUP BY few;

-- name: aggregate_statistics
SELECT few, var_samp(measure), covar_pop(measure, measure + many), regr_slope(measure + many, measure) FROM facts GROUP BY few;

-- name: aggregate_quantiles
SELECT few, median(measure), quantile_disc(many, 0.9) FROM facts GROUP BY few;

-- name: aggregate_approximate
SELECT approx_count_distinct(note) BETWEEN count(*) / 2 AND count(*) * 2 AS plausible FROM facts;

-- name: aggregate_arg_max
SELECT few, arg_max(note, id), min(note) FROM facts GROUP BY few;

-- name: aggregate_string_agg
SELECT sum(length(joined)) FROM (SELECT string_agg(label, ',') AS joined FROM facts GROUP BY many);

-- name: aggregate_ordered_list
SELECT sum(members[1]) FROM (SELECT list(few ORDER BY id) AS members FROM facts GROUP BY many);

-- name: grouping_sets
SELECT count(*), sum(total) FROM (SELECT sum(money) AS total FROM facts GROUP BY CUBE (few, label));

-- name: distinct
SELECT count(*) FROM (SELECT DISTINCT few, day FROM facts);

-- name: distinct_on
SELECT sum(id) FROM (SELECT DISTINCT ON (many) id FROM facts ORDER BY many, moment, id);

-- name: join_dense
SELECT sum(weight) FROM facts JOIN keys USING (many);

-- name: join_sparse
SELECT sum(weight) FROM facts JOIN keys USING (sparse);

-- name: join_composite
SELECT sum(weight) FROM facts JOIN keys USING (many, few);

-- name: join_text
SELECT sum(weight) FROM facts JOIN labels USING (label);

-- name: join_left
SELECT count(*), count(weight) FROM facts LEFT JOIN keys USING (sparse);

-- name: join_full
SELECT count(id), count(weight) FROM facts FULL JOIN keys ON facts.maybe = keys.many;

-- name: join_semi
SELECT count(*) FROM facts WHERE sparse IN (SELECT sparse FROM keys WHERE weight < 500);

-- name: join_not_in
SELECT count(*) FROM facts WHERE maybe NOT IN (SELECT many FROM keys);

-- name: join_range
SELECT count(*), sum(weight) FROM facts JOIN keys ON id BETWEEN low AND high WHERE facts.few < 10;

-- name: join_asof
SELECT sum(weight) FROM facts ASOF JOIN keys ON facts.few = keys.few AND facts.moment >= keys.moment;

-- name: join_cross
SELECT sum(few * weight) FROM facts, labels WHERE weight < 5;

-- name: subquery_correlated
SELECT count(*) FROM facts WHERE money > (SELECT avg(money) + 0.00001 FROM facts AS other WHERE other.many = facts.many);

-- name: sort_integer
SELECT sparse FROM facts ORDER BY sparse OFFSET $all_but_ten;

-- name: sort_text
SELECT note FROM facts ORDER BY note OFFSET $all_but_ten;

-- name: sort_several_keys
SELECT id, money FROM facts ORDER BY label, maybe DESC, id OFFSET $all_but_ten;

-- name: top_n
SELECT id, note FROM facts ORDER BY measure, id LIMIT 100;

-- name: window_rank
SELECT sum(place) FROM (SELECT rank() OVER (PARTITION BY few ORDER BY measure) AS place FROM facts);

-- name: window_offset
SELECT sum(abs(step)) FROM (SELECT money - lag(money) OVER (PARTITION BY many ORDER BY id) AS step FROM facts);

-- name: window_running_sum
SELECT max(total) FROM (SELECT sum(money) OVER (ORDER BY id) AS total FROM facts);

-- name: window_sliding_min
SELECT sum(lowest) FROM (SELECT min(many) OVER (PARTITION BY few ORDER BY id ROWS BETWEEN 500 PRECEDING AND 500 FOLLOWING) AS lowest FROM facts);

-- name: window_range
SELECT sum(near) FROM (SELECT count(*) OVER (PARTITION BY few ORDER BY many RANGE 100 PRECEDING) AS near FROM facts);

-- name: window_partition
SELECT sum(measure / total) FROM (SELECT measure, sum(measure) OVER (PARTITION BY label) AS total FROM facts);

-- name: union
SELECT count(*) FROM (SELECT many FROM facts UNION SELECT maybe FROM facts);

-- name: intersect
SELECT count(*) FROM (SELECT sparse FROM facts INTERSECT SELECT sparse FROM keys);

-- name: except_all
SELECT count(*) FROM (SELECT many FROM facts EXCEPT ALL SELECT many FROM keys);

-- name: recursive_cte
WITH RECURSIVE halves(n) AS (SELECT many FROM keys UNION ALL SELECT n // 4 FROM halves WHERE n > 0) SELECT count(*), sum(n) FROM halves;

-- name: unnest
SELECT sum(n) FROM (SELECT unnest(numbers) AS n FROM facts);

-- name: integer_arithmetic
SELECT sum(id * few + many // 7 - maybe % 13), sum(xor(many, few) & 255) FROM facts;

-- name: decimal_arithmetic
SELECT sum(money * 1.19 - money * money), sum(round(money, 1)) FROM facts;

-- name: float_functions
SELECT sum(sqrt(measure) + ln(measure) + abs(sin(measure)) + pow(measure, 0.3) + floor(measure)) FROM facts;

-- name: conditionals
SELECT sum(CASE WHEN few < 30 THEN many WHEN few < 60 THEN coalesce(maybe, 0) ELSE greatest(few, nullif(maybe, 5)) END) FROM facts;

-- name: cast_to_text
SELECT max(many::VARCHAR), max(money::VARCHAR), max(moment::VARCHAR), max(measure::VARCHAR) FROM facts;

-- name: cast_from_text
SELECT sum(digits::BIGINT), sum(digits::DOUBLE), max(stamp::TIMESTAMP), count(TRY_CAST(note AS INTEGER)) FROM facts;

-- name: text_case
SELECT max(upper(note)), min(lower(note)) FROM facts;

-- name: text_slices
SELECT max(substring(note, 6, 8)), max(right(note, 4)), max(split_part(note, ' ', 2)), sum(length(trim(note))) FROM facts;

-- name: text_building
SELECT max(note || label), max(replace(note, 'a', 'xy')), max(lpad(digits, 12, '0')), max(reverse(note)) FROM facts;

-- name: text_search
SELECT count(*) FILTER (WHERE note LIKE '%ab%c%'), count(*) FILTER (WHERE note ILIKE '%FE%'), sum(strpos(note, 'of 1')) FROM facts;

-- name: text_format
SELECT max(printf('%05d:%s', few, label)), max(format('{}-{}', many, few)) FROM facts;

-- name: text_digest
SELECT max(md5(note)) FROM facts;

-- name: text_split
SELECT sum(len(string_split(note, ' '))) FROM facts;

-- name: regexp_match
SELECT count(*) FROM facts WHERE regexp_matches(note, '[a-c]{3}[0-9]+ of');

-- name: regexp_extract
SELECT max(regexp_extract(note, 'of ([0-9]+)$', 1)) FROM facts;

-- name: regexp_replace
SELECT max(regexp_replace(note, '[0-9]+', '#', 'g')) FROM facts;

-- name: date_parts
SELECT sum(year(day) + month(day) + dayofweek(day) + hour(moment) + week(moment)) FROM facts;

-- name: date_arithmetic
SELECT max(moment + INTERVAL 1 MONTH), sum(date_diff('day', day, moment)), max(last_day(day)) FROM facts;

-- name: date_buckets
SELECT max(date_trunc('month', moment)), min(time_bucket(INTERVAL 15 MINUTE, moment)) FROM facts;

-- name: date_format
SELECT max(strftime(moment, '%d/%m/%Y %H:%M')) FROM facts;

-- name: date_parse
SELECT max(strptime(stamp, '%Y-%m-%d %H:%M:%S')) FROM facts;

-- name: time_zone
SELECT sum(hour(timezone('Europe/Paris', timezone('UTC', moment)))) FROM facts;

-- name: list_access
SELECT sum(numbers[2]), sum(len(numbers[2:4])), count(*) FILTER (WHERE list_contains(numbers, 7)) FROM facts;

-- name: list_lambdas
SELECT sum(list_sum(list_transform(list_filter(numbers, lambda n: n > 100), lambda n: n + few))) FROM facts;

-- name: list_sort
SELECT sum(list_sort(numbers)[1]), sum(len(list_distinct(numbers))) FROM facts;

-- name: struct
SELECT pair.b, sum(pair.a), max({'few': few, 'id': id}) FROM facts GROUP BY pair.b;

-- name: map
SELECT sum(attributes['y1']), sum(cardinality(attributes)) FROM facts;

-- name: json
SELECT sum((document ->> '$.n')::INTEGER), max(json_extract_string(document, '$.inner.name')) FROM facts;

-- name: transfer
SELECT id, measure, day, note FROM facts WHERE few = 0;
