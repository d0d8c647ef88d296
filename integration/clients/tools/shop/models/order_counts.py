def model(dbt, session):
    dbt.config(materialized="table")
    return dbt.ref("stg_orders").df().groupby("status").size().reset_index(name="orders")
