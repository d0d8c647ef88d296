package flightsvc

import (
	flatbuffers "github.com/google/flatbuffers/go"

	"chevron/fault"
)

// The limits of an uploaded schema. Its size is counted as Arrow would unpack it,
// since the parts of a flatbuffer can be shared.
const (
	maxSchemaDepth = 64
	maxSchemaBytes = 8 << 20
	entryBytes     = 512
)

// The kinds of message and of type, and the positions of fields, in Arrow's Message.fbs and Schema.fbs.
const (
	schemaMessage     = 1
	dictionaryMessage = 2
	recordMessage     = 3
	timestampType     = 10

	messageKind          = 1
	messageHeader        = 2
	messageMetadata      = 4
	schemaFields         = 1
	schemaMetadata       = 2
	fieldName            = 0
	fieldKind            = 2
	fieldType            = 3
	fieldChildren        = 5
	fieldMetadata        = 6
	timestampZone        = 1
	entryKey             = 0
	entryValue           = 1
	dictionaryRecord     = 1
	recordBuffers        = 2
	recordVariadicCounts = 4
)

// verifyHeader checks the counts in the header of an Arrow message. arrow-go allocates
// and recurses by them unchecked, and Go survives neither a failed allocation nor a full stack.
func verifyHeader(header []byte) (err error) {
	malformed := fault.New(fault.Invalid,
		"the header of an Arrow message is malformed, too large or nested more than %d deep", maxSchemaDepth)
	defer func() {
		// The flatbuffers library checks offsets only by panicking.
		if recover() != nil {
			err = malformed
		}
	}()
	v := verifier{room: maxSchemaBytes}
	if !v.message(table{flatbuffers.Table{Bytes: header, Pos: flatbuffers.GetUOffsetT(header)}}) {
		return malformed
	}
	return nil
}

// table reads a flatbuffer table by the positions of its fields.
type table struct{ flatbuffers.Table }

func (t table) field(position int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(flatbuffers.VOffsetT(4 + 2*position)))
}

func (t table) tag(position int) byte { return t.GetByteSlot(flatbuffers.VOffsetT(4+2*position), 0) }

// length returns that of a vector or a string.
func (t table) length(position int) int {
	if t.field(position) == 0 {
		return 0
	}
	return t.VectorLen(t.field(position))
}

func (t table) at(offset flatbuffers.UOffsetT) table {
	return table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(offset)}}
}

func (t table) child(position int) table { return t.at(t.Pos + t.field(position)) }

type verifier struct{ room int }

func (v *verifier) spend(bytes int) bool {
	v.room -= bytes
	return v.room >= 0
}

// each checks the tables of a vector.
func (v *verifier) each(t table, position int, check func(table) bool) bool {
	n := t.length(position)
	ok := v.spend(n * entryBytes)
	for i := 0; i < n && ok; i++ {
		ok = check(t.at(t.Vector(t.field(position)) + flatbuffers.UOffsetT(4*i)))
	}
	return ok
}

func (v *verifier) entry(t table) bool { return v.spend(t.length(entryKey) + t.length(entryValue)) }

func (v *verifier) message(t table) bool {
	if t.field(messageHeader) == 0 || !v.each(t, messageMetadata, v.entry) {
		return false
	}
	switch header := t.child(messageHeader); t.tag(messageKind) {
	case schemaMessage:
		return v.fields(header, schemaFields, 1) && v.each(header, schemaMetadata, v.entry)
	case dictionaryMessage:
		return header.field(dictionaryRecord) != 0 && v.record(header.child(dictionaryRecord))
	case recordMessage:
		return v.record(header)
	}
	return false
}

func (v *verifier) fields(t table, position, depth int) bool {
	return v.each(t, position, func(field table) bool {
		return depth <= maxSchemaDepth && field.field(fieldType) != 0 && v.spend(field.length(fieldName)) &&
			(field.tag(fieldKind) != timestampType || v.spend(field.child(fieldType).length(timestampZone))) &&
			v.each(field, fieldMetadata, v.entry) && v.fields(field, fieldChildren, depth+1)
	})
}

func (v *verifier) record(t table) bool {
	buffers := t.length(recordBuffers)
	ok := buffers <= len(t.Bytes)
	for i := 0; i < t.length(recordVariadicCounts) && ok; i++ {
		ok = t.GetUint64(t.Vector(t.field(recordVariadicCounts))+flatbuffers.UOffsetT(8*i)) <= uint64(buffers)
	}
	return ok
}
