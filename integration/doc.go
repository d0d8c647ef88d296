// Package integration tests the chevron executable from outside, through Flight
// SQL, against DuckDB's answers. It is a module of its own so that DuckDB and
// cgo stay out of the product, and its tests are one package because linking
// DuckDB is slow. They need the build tag duckdb_arrow; `make test` runs them.
//
// The environment says where things are:
//
//	CHEVRON_BIN          the executable to test; by default the source tree is built with -tags checked
//	CHEVRON_DATA         where generated data is kept; by default .cache/data
//	CHEVRON_CONFORMANCE  a folder of public test files; tests that need it skip without it
package integration
