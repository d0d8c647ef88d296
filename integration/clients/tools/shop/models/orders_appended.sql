{{ config(materialized='incremental', incremental_strategy='append') }}
{{ changed_orders() }}
