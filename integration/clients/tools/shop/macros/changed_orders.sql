{% macro changed_orders() %}
select * from {{ ref('stg_orders') }}
{% if is_incremental() %} where changed_at > (select max(changed_at) from {{ this }}) {% endif %}
{% endmacro %}
