{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key=['id', 'customer_id']) }}
{{ changed_orders() }}
