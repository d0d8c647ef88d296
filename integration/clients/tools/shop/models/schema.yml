sources:
  - name: landed
    schema: main
    tables:
      - name: orders

models:
  - name: stg_orders
    description: The day's export, with "exact" amounts
    columns:
      - name: id
        description: The order's number
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships:
              arguments: {to: ref('customers'), field: id}
      - name: status
        data_tests:
          - accepted_values:
              arguments: {values: [open, sent, cancelled]}
              config: {store_failures: true}
  - name: customer_totals
    description: What each customer has spent
    columns:
      - {name: id, data_type: bigint, constraints: [{type: not_null}]}
      - {name: name, data_type: varchar}
      - {name: total, data_type: "decimal(18, 2)", description: Without cancelled orders}

unit_tests:
  - name: amounts_add_up
    model: customer_totals
    given:
      - input: ref('customers')
        rows: [{id: 1, name: Ada}]
      - input: ref('paid_orders')
        format: sql
        rows: select 1 as customer_id, 2.5 as amount union all select 1, 1
    expect:
      rows: [{id: 1, total: 3.5}]
