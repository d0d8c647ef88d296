package inspect

import (
	"github.com/parquet-go/parquet-go/format"

	"chevron/catalog"
	"chevron/types"
)

// Summaries is parquet_file_metadata: a row for each file.
func Summaries(files Files) catalog.Table {
	return tableOf(files, 1, summaryColumns, func(f *file) []file { return []file{*f} })
}

var summaryColumns = []column[file]{
	{"file_name", types.Varchar, func(f *file) types.Value { return text(f.name) }},
	{"created_by", types.Varchar, func(f *file) types.Value { return optional(f.CreatedBy, text) }},
	{"num_rows", types.BigInt, func(f *file) types.Value { return integer(f.Rows) }},
	{"num_row_groups", types.BigInt, func(f *file) types.Value { return integer(len(f.RowGroups)) }},
	{"format_version", types.BigInt, func(f *file) types.Value { return integer(f.Version) }},
	{"encryption_algorithm", types.Varchar, func(f *file) types.Value { return optional(f.Encryption, algorithmOf) }},
	{"footer_signing_key_metadata", types.Varchar, func(f *file) types.Value { return optional(f.SigningKey, text) }},
	{"file_size_bytes", types.UBigInt, func(f *file) types.Value { return sizeOf(f.size) }},
	{"footer_size", types.UBigInt, func(f *file) types.Value { return sizeOf(f.footerSize) }},
	{"column_orders", textsType, func(f *file) types.Value { return optionalList(textsType, f.Orders, orderOf) }},
}

func sizeOf(bytes int64) types.Value { return types.IntegerOf(types.UBigInt, types.Int128Of(bytes)) }

func algorithmOf(algorithm encryptionAlgorithm) types.Value {
	if algorithm.CounterMode.Valid {
		return text("AES_GCM_CTR_V1")
	}
	return text("AES_GCM_V1")
}

func orderOf(order format.ColumnOrder) types.Value {
	if _, isOfType := order.Value.(*format.TypeDefinedOrder); isOfType {
		return text("ColumnOrder(TYPE_ORDER=TypeDefinedOrder())")
	}
	return text("ColumnOrder(TYPE_ORDER=" + absent + ")")
}

// Pairs is parquet_kv_metadata: a row for each key that a writer added to a footer.
func Pairs(files Files) catalog.Table {
	return tableOf(files, 1, pairColumns, func(f *file) (pairs []pair) {
		for _, stored := range f.Pairs {
			pairs = append(pairs, pair{stored, f})
		}
		return pairs
	})
}

type pair struct {
	keyValue
	file *file
}

var pairColumns = []column[pair]{
	{"file_name", types.Varchar, func(p *pair) types.Value { return text(p.file.name) }},
	{"key", types.Blob, func(p *pair) types.Value { return blob(p.Key) }},
	{"value", types.Blob, func(p *pair) types.Value { return blob(p.Value) }},
}
