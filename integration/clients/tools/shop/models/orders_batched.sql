{{ config(
    materialized='incremental', incremental_strategy='microbatch',
    event_time='changed_at', begin='2025-01-01', batch_size='year', lookback=100
) }}
select * from {{ ref('stg_orders') }}
