{{ config(materialized='table', contract={'enforced': true}) }}
select c.id, c.name, coalesce(sum(o.amount), 0)::decimal(18, 2) as total
from {{ ref('customers') }} c
left join {{ ref('paid_orders') }} o on o.customer_id = c.id
group by all
