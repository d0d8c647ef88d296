select * from (select sum(total) as total from {{ ref('customer_totals') }})
where total is distinct from (select sum(amount) from {{ ref('paid_orders') }})
