package flightsvc

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"chevron/fault"
	"chevron/internal/memory"
)

// upload is a stream of records from a client, which may have none and then no columns.
type upload struct {
	*flight.Reader // nil if there is no schema
	descriptor     *flight.FlightDescriptor
	account        *memory.Account

	stream flight.DataStreamReader
	first  *flight.FlightData
	// failure is the cause of an error, which the reader would only pass on as text.
	failure error
}

// newUpload reads the descriptor and the schema. The upload must be released.
func (s *service) newUpload(stream flight.DataStreamReader) (*upload, error) {
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if first == nil {
		return nil, fault.New(fault.Invalid, "the upload is empty, and so names no table or statement; "+
			"ADBC sends nothing for data without batches, so give it an empty batch")
	}
	if first.GetFlightDescriptor() == nil {
		return nil, fault.New(fault.Invalid, "the first message of DoPut needs a descriptor")
	}
	u := &upload{
		descriptor: first.GetFlightDescriptor(),
		account:    s.engine.Budget().Open("uploaded data"),
		stream:     stream,
		first:      first,
	}
	u.first, err = u.Recv()
	if errors.Is(err, io.EOF) {
		return u, nil
	}
	if err == nil {
		u.Reader, err = flight.NewRecordReader(u, ipc.WithAllocator(chargedAllocator{u}))
	}
	if err != nil {
		u.account.Close()
		return nil, u.explain(err)
	}
	return u, nil
}

// Recv returns the next message that has Arrow data, once it is known to be safe to read.
func (u *upload) Recv() (message *flight.FlightData, err error) {
	for message, u.first = u.first, nil; len(message.GetDataHeader()) == 0 && err == nil; {
		message, err = u.stream.Recv()
	}
	if err == nil {
		err = verifyHeader(message.GetDataHeader())
	}
	if err != nil && !errors.Is(err, io.EOF) {
		u.failure = err
	}
	return message, err
}

func (u *upload) explain(err error) error {
	if u.failure != nil || err == nil {
		return u.failure
	}
	return fault.New(fault.Invalid, "the Arrow data is malformed: %w", err)
}

// Schema implements [array.RecordReader].
func (u *upload) Schema() *arrow.Schema {
	if u.Reader == nil {
		return arrow.NewSchema(nil, nil)
	}
	return u.Reader.Schema()
}

// Next implements [array.RecordReader].
func (u *upload) Next() bool { return u.Reader != nil && u.Reader.Next() }

// Err implements [array.RecordReader].
func (u *upload) Err() error {
	if u.Reader == nil {
		return nil
	}
	return u.explain(u.Reader.Err())
}

// Release implements [array.RecordReader].
func (u *upload) Release() {
	if u.Reader != nil {
		u.Reader.Release()
	}
	u.account.Close()
}

// chargedAllocator keeps what a message decompresses to within the budget.
// An allocator can refuse only by panicking, from which the reader recovers.
type chargedAllocator struct {
	upload *upload
}

func (a chargedAllocator) Allocate(size int) []byte {
	if err := a.upload.account.Reserve(int64(max(size, 0))); err != nil {
		a.upload.failure = err
		panic(err)
	}
	return make([]byte, size)
}

func (a chargedAllocator) Reallocate(size int, old []byte) []byte {
	defer a.Free(old)
	buffer := a.Allocate(size)
	copy(buffer, old)
	return buffer
}

func (a chargedAllocator) Free(buffer []byte) { a.upload.account.Release(int64(len(buffer))) }
