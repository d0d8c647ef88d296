"""pyarrow.flight, which has no Flight SQL layer."""

import numpy
import pyarrow as pa
import pytest
from pyarrow import flight


@pytest.fixture
def client(server):
    with flight.connect(server.uri) as opened:
        yield opened


def fetch(client, descriptor):
    info = client.get_flight_info(descriptor)
    [endpoint] = info.endpoints
    assert endpoint.locations == []
    table = client.do_get(endpoint.ticket).read_all()
    assert table.schema == info.schema == client.get_schema(descriptor).schema
    return table


def test_sql_as_command(client):
    assert fetch(client, flight.FlightDescriptor.for_command("\n SELECT max(id) AS id FROM orders")).to_pydict() == {"id": [999]}


def test_sql_as_ticket(client):
    assert client.do_get(flight.Ticket("SELECT 'é' AS e")).read_all().to_pydict() == {"e": ["é"]}


@pytest.mark.parametrize("path", [["customers"], ["main", "Customers"], ["chevron", "main", "customers"]])
def test_path(client, path):
    assert fetch(client, flight.FlightDescriptor.for_path(*path)).num_rows == 30


def test_a_path_is_only_a_name(client):
    with pytest.raises(KeyError, match="no table"):
        client.get_flight_info(flight.FlightDescriptor.for_path('orders", "customers'))


def test_list_flights(client):
    listed = {info.descriptor.path[0].decode(): info for info in client.list_flights()}
    assert list(listed) == ["customers", "kinds", "orders", "salaries"]
    assert client.do_get(listed["salaries"].endpoints[0].ticket).read_all().to_pylist() == [{"employee": "Ada", "wage": 100}]
    assert [info.descriptor.path for info in client.list_flights(b"ord%")] == [[b"orders"]]


def upload(client, path, table, **options):
    call = flight.FlightCallOptions(write_options=pa.ipc.IpcWriteOptions(**options))
    writer, _ = client.do_put(flight.FlightDescriptor.for_path(*path), table.schema, call)
    with writer:
        writer.write_table(table, max_chunksize=2)


def test_put_takes_every_form_of_a_value(client):
    words = pa.array(["a", None, "a string too long to be inlined"])
    table = pa.table(
        {
            "view": words.cast(pa.string_view()),
            "dictionary": words.dictionary_encode(),
            "large": words.cast(pa.large_string()),
            "runs": pa.RunEndEncodedArray.from_arrays([2, 3], [7, None]),
            "fixed": pa.array([[1, 2], None, [3, None]], pa.list_(pa.int8(), 2)),
            "nothing": pa.nulls(3),
            "seconds": pa.array([1, None, 86399], pa.time32("s")),
        }
    )
    upload(client, ["temp", "forms"], table, compression="zstd")
    assert fetch(client, flight.FlightDescriptor.for_path("forms")).to_pylist() == table.to_pylist()


def test_put_takes_long_lists(client):
    values = pa.array(numpy.arange(1100 * 8192) % 100, pa.int8())
    table = pa.table({"v": pa.FixedSizeListArray.from_arrays(values, 8192)})
    writer, _ = client.do_put(flight.FlightDescriptor.for_path("temp", "vectors"), table.schema)
    with writer:
        writer.write_table(table)
    got = client.do_get(flight.Ticket("FROM vectors")).read_all()["v"].combine_chunks()
    assert len(got) == 1100 and got.flatten().equals(values)


def test_put_refuses_what_is_not_text(client):
    with pytest.raises(pa.ArrowInvalid, match='column "s".*not a valid VARCHAR'):
        upload(client, ["temp", "bad"], pa.table({"s": pa.array([b"\xff"]).view(pa.string())}))


def test_unknown_action(client):
    assert "CloseSession" in [action.type for action in client.list_actions()]
    with pytest.raises(NotImplementedError, match="Explode"):
        list(client.do_action("Explode"))
