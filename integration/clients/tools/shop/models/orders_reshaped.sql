{#- The second build drops a column, adds one and changes the type of another. -#}
{{ config(materialized='incremental', unique_key='id', on_schema_change='sync_all_columns') }}
{% if is_incremental() %}
select id, amount::double as amount, status from {{ ref('stg_orders') }}
{% else %}
select id, amount, customer_id from {{ ref('stg_orders') }}
{% endif %}
