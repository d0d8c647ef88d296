snapshots:
  - name: orders_by_time
    relation: ref('stg_orders')
    config: {schema: history, unique_key: id, strategy: timestamp, updated_at: changed_at}
  - name: orders_by_status
    relation: ref('stg_orders')
    config: {schema: history, unique_key: id, strategy: check, check_cols: [status], hard_deletes: invalidate}
