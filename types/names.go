package types

import "strings"

// ByName has every spelling of the types that need no parameters, in lower case. It must not be changed.
var ByName = func() map[string]Type {
	names := map[string]Type{}
	for t, spellings := range map[Type]string{
		Null:           "null",
		Boolean:        "boolean,bool,logical",
		TinyInt:        "tinyint,int1",
		SmallInt:       "smallint,int2,int16,short",
		Integer:        "integer,int,int4,int32,signed,integral",
		BigInt:         "bigint,int8,int64,long,oid",
		HugeInt:        "hugeint,int128",
		UTinyInt:       "utinyint,uint8",
		USmallInt:      "usmallint,uint16",
		UInteger:       "uinteger,uint32",
		UBigInt:        "ubigint,uint64",
		Real:           "float,float4,real",
		Double:         "double,float8",
		Decimal(18, 3): "decimal,dec,numeric",
		Varchar:        "varchar,text,string,char,bpchar,nvarchar",
		JSON:           "json",
		Blob:           "blob,bytea,binary,varbinary",
		UUID:           "uuid,guid",
		Date:           "date",
		Time:           "time",
		TimestampS:     "timestamp_s",
		TimestampMS:    "timestamp_ms",
		Timestamp:      "timestamp,datetime,timestamp_us",
		TimestampNS:    "timestamp_ns",
		TimestampTZ:    "timestamptz,timestamp with time zone",
		Duration:       "interval",
	} {
		for name := range strings.SplitSeq(spellings, ",") {
			names[name] = t
		}
	}
	return names
}()
