package flightsvc

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// hasDictionary reports whether one of some fields is a dictionary, as an enum is, or has one at any depth.
func hasDictionary(fields []arrow.Field) bool {
	for _, field := range fields {
		nested, isNested := field.Type.(arrow.NestedType)
		if field.Type.ID() == arrow.DICTIONARY || isNested && hasDictionary(nested.Fields()) {
			return true
		}
	}
	return false
}

// sendDictionaries sends the labels of the enums of a record, which all records of a result share.
// Arrow encodes dictionaries only within a stream, so they are taken from one that has no rows.
func (d download) sendDictionaries(record arrow.RecordBatch) error {
	empty := record.NewSlice(0, 0)
	defer empty.Release()
	var stream messageList
	writer := ipc.NewWriterWithPayloadWriter(&stream, ipc.WithSchema(record.Schema()))
	if err := writer.Write(empty); err != nil {
		return err
	}
	for _, message := range stream[1 : len(stream)-1] { // between the schema and the record
		if err := d.stream.SendMsg(message); err != nil {
			return err
		}
	}
	return writer.Close()
}

// messageList is an [ipc.PayloadWriter] that keeps copies.
type messageList []*flight.FlightData

func (l *messageList) Start() error { return nil }
func (l *messageList) Close() error { return nil }

func (l *messageList) WritePayload(payload ipc.Payload) error {
	header := payload.Meta()
	defer header.Release()
	var body bytes.Buffer
	err := payload.SerializeBody(&body)
	*l = append(*l, &flight.FlightData{DataHeader: bytes.Clone(header.Bytes()), DataBody: body.Bytes()})
	return err
}
