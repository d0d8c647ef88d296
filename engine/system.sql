-- The catalog views that tools written for DuckDB ask for, over the tables of system.go.
-- The lake has no keys, constraints or indexes, so the views of those are empty.

CREATE VIEW information_schema.schemata AS
SELECT catalog_name, schema_name, 'chevron' AS schema_owner, NULL::VARCHAR AS default_character_set_catalog,
       NULL::VARCHAR AS default_character_set_schema, NULL::VARCHAR AS default_character_set_name, NULL::VARCHAR AS sql_path
FROM system.schemas;

CREATE VIEW information_schema.tables AS
SELECT catalog_name AS table_catalog, schema_name AS table_schema, table_name, table_type,
       NULL::VARCHAR AS self_referencing_column_name, NULL::VARCHAR AS reference_generation,
       NULL::VARCHAR AS user_defined_type_catalog, NULL::VARCHAR AS user_defined_type_schema, NULL::VARCHAR AS user_defined_type_name,
       CASE WHEN is_writable THEN 'YES' ELSE 'NO' END AS is_insertable_into, 'NO' AS is_typed,
       CASE WHEN table_type = 'LOCAL TEMPORARY' THEN 'PRESERVE' END AS commit_action, comment AS TABLE_COMMENT
FROM system.tables;

CREATE VIEW information_schema.columns AS
SELECT catalog_name AS table_catalog, schema_name AS table_schema, table_name, column_name,
       ordinal_position::INTEGER AS ordinal_position, column_default, is_nullable, data_type,
       NULL::INTEGER AS character_maximum_length, NULL::INTEGER AS character_octet_length,
       numeric_precision::INTEGER AS numeric_precision, numeric_precision_radix::INTEGER AS numeric_precision_radix,
       numeric_scale::INTEGER AS numeric_scale, NULL::INTEGER AS datetime_precision,
       NULL::VARCHAR AS interval_type, NULL::INTEGER AS interval_precision,
       NULL::VARCHAR AS character_set_catalog, NULL::VARCHAR AS character_set_schema,
       NULL::VARCHAR AS character_set_name,
       NULL::VARCHAR AS collation_catalog, NULL::VARCHAR AS collation_schema, NULL::VARCHAR AS collation_name,
       NULL::VARCHAR AS domain_catalog, NULL::VARCHAR AS domain_schema, NULL::VARCHAR AS domain_name,
       NULL::VARCHAR AS udt_catalog, NULL::VARCHAR AS udt_schema, NULL::VARCHAR AS udt_name,
       NULL::VARCHAR AS scope_catalog, NULL::VARCHAR AS scope_schema, NULL::VARCHAR AS scope_name,
       NULL::BIGINT AS maximum_cardinality, NULL::VARCHAR AS dtd_identifier, NULL::BOOLEAN AS is_self_referencing,
       NULL::BOOLEAN AS is_identity, NULL::VARCHAR AS identity_generation, NULL::VARCHAR AS identity_start,
       NULL::VARCHAR AS identity_increment, NULL::VARCHAR AS identity_maximum, NULL::VARCHAR AS identity_minimum,
       NULL::BOOLEAN AS identity_cycle, 'NEVER' AS is_generated, NULL::VARCHAR AS generation_expression,
       NULL::BOOLEAN AS is_updatable, column_comment AS COLUMN_COMMENT
FROM system.columns;

CREATE VIEW information_schema.views AS
SELECT catalog_name AS table_catalog, schema_name AS table_schema, table_name, sql AS view_definition,
       'NONE' AS check_option, 'NO' AS is_updatable, 'NO' AS is_insertable_into,
       'NO' AS is_trigger_updatable, 'NO' AS is_trigger_deletable, 'NO' AS is_trigger_insertable_into
FROM system.tables WHERE table_type = 'VIEW';

CREATE VIEW information_schema.table_constraints AS
SELECT '' AS constraint_catalog, '' AS constraint_schema, '' AS constraint_name, '' AS table_catalog, '' AS table_schema,
       '' AS table_name, '' AS constraint_type, '' AS is_deferrable, '' AS initially_deferred, '' AS enforced, '' AS nulls_distinct
WHERE false;

CREATE VIEW information_schema.key_column_usage AS
SELECT '' AS constraint_catalog, '' AS constraint_schema, '' AS constraint_name, '' AS table_catalog, '' AS table_schema,
       '' AS table_name, '' AS column_name, 0::BIGINT AS ordinal_position, 0::BIGINT AS position_in_unique_constraint
WHERE false;

CREATE VIEW information_schema.referential_constraints AS
SELECT '' AS constraint_catalog, '' AS constraint_schema, '' AS constraint_name, '' AS unique_constraint_catalog,
       '' AS unique_constraint_schema, '' AS unique_constraint_name, '' AS match_option, '' AS update_rule, '' AS delete_rule
WHERE false;

CREATE VIEW information_schema.constraint_table_usage AS
SELECT '' AS table_catalog, '' AS table_schema, '' AS table_name, '' AS constraint_catalog, '' AS constraint_schema,
       '' AS constraint_name, '' AS constraint_type
WHERE false;

CREATE VIEW information_schema.constraint_column_usage AS
SELECT '' AS table_catalog, '' AS table_schema, '' AS table_name, '' AS column_name, '' AS constraint_catalog,
       '' AS constraint_schema, '' AS constraint_name, '' AS constraint_type, '' AS constraint_text
WHERE false;

CREATE VIEW information_schema.check_constraints AS
SELECT '' AS constraint_catalog, '' AS constraint_schema, '' AS constraint_name, '' AS check_clause
WHERE false;

CREATE VIEW system.duckdb_databases AS
SELECT catalog_name AS database_name, NULL::VARCHAR AS path, NULL::VARCHAR AS comment,
       catalog_name = 'temp' AS internal, 'chevron' AS type, NOT is_writable AS readonly
FROM system.catalogs;

CREATE VIEW system.duckdb_schemas AS
SELECT catalog_name AS database_name, schema_name, comment, schema_name IN ('main', 'system') AS internal, NULL::VARCHAR AS sql
FROM system.schemas;

CREATE VIEW system.duckdb_tables AS
SELECT catalog_name AS database_name, schema_name, table_name, max(table_comment) AS comment, false AS internal,
       catalog_name = 'temp' AS "temporary", false AS has_primary_key, max(table_rows) AS estimated_size, count(column_name) AS column_count,
       0::BIGINT AS index_count, 0::BIGINT AS check_constraint_count, NULL::VARCHAR AS sql
FROM system.tables LEFT JOIN system.columns USING (catalog_name, schema_name, table_name)
WHERE table_type <> 'VIEW'
GROUP BY catalog_name, schema_name, table_name;

CREATE VIEW system.duckdb_views AS
SELECT catalog_name AS database_name, schema_name, table_name AS view_name, comment, false AS internal,
       catalog_name = 'temp' AS "temporary", count(column_name) AS column_count, sql
FROM system.tables LEFT JOIN system.columns USING (catalog_name, schema_name, table_name)
WHERE table_type = 'VIEW'
GROUP BY catalog_name, schema_name, table_name, comment, sql;

CREATE VIEW system.duckdb_columns AS
SELECT catalog_name AS database_name, schema_name, table_name, column_name, ordinal_position::INTEGER AS column_index,
       column_comment AS comment, false AS internal, column_default, is_nullable = 'YES' AS is_nullable, data_type,
       NULL::INTEGER AS character_maximum_length, numeric_precision::INTEGER AS numeric_precision,
       numeric_precision_radix::INTEGER AS numeric_precision_radix, numeric_scale::INTEGER AS numeric_scale
FROM system.columns;

CREATE VIEW system.duckdb_constraints AS
SELECT '' AS database_name, '' AS schema_name, '' AS table_name, 0::BIGINT AS constraint_index, '' AS constraint_type,
       '' AS constraint_text, '' AS expression, NULL::BIGINT[] AS constraint_column_indexes, NULL::VARCHAR[] AS constraint_column_names,
       '' AS constraint_name, '' AS referenced_table, NULL::VARCHAR[] AS referenced_column_names
WHERE false;

CREATE VIEW system.duckdb_indexes AS
SELECT '' AS database_name, '' AS schema_name, '' AS index_name, '' AS table_name, '' AS comment,
       false AS is_unique, false AS is_primary, '' AS expressions, '' AS sql
WHERE false;

CREATE VIEW system.duckdb_settings AS
SELECT name, value, description, input_type, scope FROM system.settings;

CREATE VIEW system.duckdb_functions AS
SELECT 'system' AS database_name, 'main' AS schema_name, function_name, alias_of, function_type, description, true AS internal,
       NULL::VARCHAR AS comment
FROM system.functions
UNION ALL
SELECT catalog_name, schema_name, macro_name, NULL, macro_type, NULL, false, comment FROM system.macros;
