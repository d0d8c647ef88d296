// Package viewstore keeps the rows of materialized views in a lake, and says how much of a query they can answer.
//
// It knows nothing of plans. To it a view is a function of some tables, named by a fingerprint, which is additive in
// those tables that are appendable: the rows for the parts a and b of such a table are those for a and those for b.
//
// # Boxes and segments
//
// A box is a set of parts of each table, and stands for all their combinations. A segment is the view's rows for some
// boxes. It is valid for a query whose snapshots have every part that it lists, by [catalog.Identity], and no other
// part of a table that is not appendable. What the valid segments leave of the snapshots is the remainder.
//
// Here each table has gained a part, and the second part of lineitem has been replaced, which voided its segment:
//
//	             orders 0, 1   orders 2
//	lineitem 0   segment       remainder, box 1
//	lineitem 1'  remainder, box 2
//	lineitem 2   remainder, box 2
//
// A query computes the remainder, and a refresh stores it. So no answer depends on a manifest being the latest, or on
// the order in which servers write. It is right as long as the fingerprint and the identities are facts.
//
// # Format 1
//
// All is under _chevron/materialized.v1/ in the lake's first folder. Another format gets another folder, so servers of
// two releases leave each other alone. A release in which a fingerprint or an identity comes to mean other rows,
// such as by the repair of a function, must have a new format.
//
//	KEY.json                    the manifest of a view
//	rows/FOLDER/NAME.parquet    its rows
//
// KEY is the first 32 hexadecimal digits of the SHA-256 of the schema, a zero byte and the view's name, in lower case.
// FOLDER and NAME are random. A file of rows is never changed, and a manifest is replaced as a whole, after its files
// are durable. A manifest is a JSON object:
//
//	format       1
//	checksum     of the bytes of content
//	content      an object:
//	  schema, view   the name
//	  fingerprint    the checksum of the text that decides the rows, including the names and types of their columns
//	  folder         FOLDER
//	  refreshed      when it was written, in RFC 3339
//	  tables         for each table in the order of the fingerprint: schema, table, and parts, which is the
//	                 identities of some parts, 16 bytes each, in base 64
//	  segments       a list of {boxes, files, summarized, shuffled}. Unless one is shuffled, its rows are in the
//	                 order of the parts of the first table. That counts only for a view of one table without groups.
//	  empty          boxes for which the view has no row. Any box within one of them has none either.
//	  summary        files with the merged rows of all summarized segments. While those are all valid, a query reads
//	                 these in their place.
//	  futile_rows    the number of rows that were last found not to merge into much fewer
//	  retired        when each file that is no longer listed was dropped, by name. Queries may still be reading it.
//
// A box has a list for each table: from, to, from, to and so on, which are rising, half-open ranges of positions in its
// parts. No two boxes of a manifest overlap. A file is {name, bytes, rows, checksum}. A checksum is the 128-bit XXH3
// of some bytes, in hexadecimal.
//
// The columns of a file are named c0, c1 and so on. They have the types that filewriter gives to the view's columns,
// except that an INTERVAL, at any depth, is its text, and that an array of a fixed size is a list.
package viewstore
