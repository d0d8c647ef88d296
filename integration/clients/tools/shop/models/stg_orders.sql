{{ config(materialized='view', schema='staging', event_time='changed_at') }}
select id, customer_id, amount::decimal(10, 2) as amount, status, changed_at
from {{ source('landed', 'orders') }}
