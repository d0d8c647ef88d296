-- The functions that no kernel can be, because they unnest or aggregate. Each starts a line.

CREATE MACRO generate_subscripts(list, dimension) AS unnest(generate_series(1, array_length(list, dimension)));

CREATE MACRO regexp_split_to_table(text, pattern) AS unnest(string_split_regex(text, pattern));

CREATE MACRO histogram_values(source, col_name, bin_count := 10, technique := 'auto') AS TABLE
SELECT unnest(map_keys(counts)) AS bin, unnest(map_values(counts)) AS count
FROM (
  SELECT if(technique = 'sample' OR technique = 'auto'
      AND NOT (can_cast_implicitly(min(counted), NULL::DOUBLE) OR can_cast_implicitly(min(counted), NULL::TIMESTAMP)),
    histogram_exact(counted, bounds), histogram(counted, bounds)) AS counts
  FROM (SELECT col_name AS counted FROM query_table(source)), (
    SELECT CASE
      WHEN technique = 'sample' OR technique = 'auto'
      AND NOT (can_cast_implicitly(min(counted), NULL::DOUBLE) OR can_cast_implicitly(min(counted), NULL::TIMESTAMP))
        THEN approx_top_k(counted, bin_count)
      WHEN technique IN ('auto', 'equi-width-nice', 'equi-width')
        THEN equi_width_bins(min(counted), max(counted), bin_count, technique <> 'equi-width')
      WHEN technique = 'equi-height'
        THEN quantile_disc(counted, [step / bin_count::DOUBLE FOR step IN generate_series(1, bin_count)])
      ELSE error('the technique of a histogram is auto, sample, equi-height, equi-width or equi-width-nice')
    END AS bounds
    FROM (SELECT col_name AS counted FROM query_table(source))
  )
);

CREATE MACRO histogram(source, col_name, bin_count := 10, technique := 'auto') AS TABLE
SELECT CASE
    WHEN is_histogram_other_bin(bin) THEN '(other values)'
    WHEN technique = 'sample' OR technique = 'auto'
      AND NOT (can_cast_implicitly(bin, NULL::DOUBLE) OR can_cast_implicitly(bin, NULL::TIMESTAMP)) THEN bin::VARCHAR
    ELSE concat(lag(bin::VARCHAR) OVER () || ' < ', 'x <= ', bin::VARCHAR)
  END AS bin, count, bar(count, 0, max(count) OVER ()) AS bar
FROM histogram_values(source, col_name, bin_count, technique);

CREATE MACRO json_group_array(value) AS to_json(list(value));

CREATE MACRO json_group_object(name, value) AS ('{' || string_agg(
  to_json(coalesce(name::VARCHAR, error('a key of json_group_object is NULL'))) || ':' || coalesce(to_json(value), 'null'), ',') || '}')::JSON;

CREATE MACRO json_group_structure(value) AS json_structure(json_group_array(value)) -> 0;

CREATE MACRO json_each(document, root := '$') AS TABLE
SELECT unnest(json_nodes(document, root, false), max_depth := 2);

CREATE MACRO json_tree(document, root := '$') AS TABLE
SELECT unnest(json_nodes(document, root, true), max_depth := 2);
