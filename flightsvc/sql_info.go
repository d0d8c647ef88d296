package flightsvc

import (
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"

	"chevron/function"
	"chevron/function/numeric"
	"chevron/function/temporal"
	"chevron/function/text"
	"chevron/sqlfront"
	"chevron/substrait"
)

// noConversions is the empty map of what JDBC's CONVERT escape can do. Casts are written with CAST.
type noConversions struct{}

// infoTypeCode returns the member of the SqlInfo union for a value.
func infoTypeCode(value any) arrow.UnionTypeCode {
	switch value.(type) {
	case string:
		return 0
	case bool:
		return 1
	case int64:
		return 2
	case int32:
		return 3
	case []string:
		return 4
	}
	return 5
}

func bits[T ~int32](members ...T) (mask int32) {
	for _, member := range members {
		mask |= 1 << member
	}
	return mask
}

func functionNames(families []function.Family) (names []string) {
	for _, family := range families {
		for _, definition := range family.Definitions {
			if strings.ContainsAny(definition.Name, "abcdefghijklmnopqrstuvwxyz") {
				names = append(names, definition.Name)
			}
		}
	}
	return names
}

// fixedInfo has what is the same for every caller. JDBC fails on an id that is missing or whose Go type here is wrong.
var fixedInfo = func() map[pb.SqlInfo]any {
	info := map[pb.SqlInfo]any{
		pb.SqlInfo_FLIGHT_SQL_SERVER_NAME:                  "Chevron",
		pb.SqlInfo_FLIGHT_SQL_SERVER_ARROW_VERSION:         arrow.PkgVersion,
		pb.SqlInfo_FLIGHT_SQL_SERVER_SQL:                   true,
		pb.SqlInfo_FLIGHT_SQL_SERVER_SUBSTRAIT:             true,
		pb.SqlInfo_FLIGHT_SQL_SERVER_SUBSTRAIT_MIN_VERSION: substrait.MinVersion,
		pb.SqlInfo_FLIGHT_SQL_SERVER_SUBSTRAIT_MAX_VERSION: substrait.MaxVersion,
		pb.SqlInfo_FLIGHT_SQL_SERVER_TRANSACTION: int32(
			pb.SqlSupportedTransaction_SQL_SUPPORTED_TRANSACTION_TRANSACTION,
		),
		pb.SqlInfo_FLIGHT_SQL_SERVER_CANCEL:                        true,
		pb.SqlInfo_FLIGHT_SQL_SERVER_BULK_INGESTION:                true,
		pb.SqlInfo_FLIGHT_SQL_SERVER_INGEST_TRANSACTIONS_SUPPORTED: true,
		pb.SqlInfo_FLIGHT_SQL_SERVER_STATEMENT_TIMEOUT:             int32(0),
		pb.SqlInfo_FLIGHT_SQL_SERVER_TRANSACTION_TIMEOUT:           int32(0),

		pb.SqlInfo_SQL_DDL_CATALOG: false,
		pb.SqlInfo_SQL_IDENTIFIER_CASE: int32(
			pb.SqlSupportedCaseSensitivity_SQL_CASE_SENSITIVITY_CASE_INSENSITIVE,
		),
		pb.SqlInfo_SQL_IDENTIFIER_QUOTE_CHAR: `"`,
		pb.SqlInfo_SQL_QUOTED_IDENTIFIER_CASE: int32(
			pb.SqlSupportedCaseSensitivity_SQL_CASE_SENSITIVITY_CASE_INSENSITIVE,
		),
		pb.SqlInfo_SQL_ALL_TABLES_ARE_SELECTABLE: true,
		pb.SqlInfo_SQL_NULL_ORDERING:             int32(pb.SqlNullOrdering_SQL_NULLS_SORTED_AT_END),
		pb.SqlInfo_SQL_KEYWORDS:                  sqlfront.Keywords(),
		pb.SqlInfo_SQL_NUMERIC_FUNCTIONS:         functionNames(numeric.Families),
		pb.SqlInfo_SQL_STRING_FUNCTIONS:          functionNames(text.Families),
		pb.SqlInfo_SQL_SYSTEM_FUNCTIONS: []string{
			"current_database", "current_schema", "current_setting", "current_user",
		},
		pb.SqlInfo_SQL_DATETIME_FUNCTIONS:    functionNames(temporal.Families),
		pb.SqlInfo_SQL_SEARCH_STRING_ESCAPE:  `\`,
		pb.SqlInfo_SQL_EXTRA_NAME_CHARACTERS: "",

		pb.SqlInfo_SQL_SUPPORTS_COLUMN_ALIASING:                   true,
		pb.SqlInfo_SQL_NULL_PLUS_NULL_IS_NULL:                     true,
		pb.SqlInfo_SQL_SUPPORTS_CONVERT:                           noConversions{},
		pb.SqlInfo_SQL_SUPPORTS_TABLE_CORRELATION_NAMES:           true,
		pb.SqlInfo_SQL_SUPPORTS_DIFFERENT_TABLE_CORRELATION_NAMES: false,
		pb.SqlInfo_SQL_SUPPORTS_EXPRESSIONS_IN_ORDER_BY:           true,
		pb.SqlInfo_SQL_SUPPORTS_ORDER_BY_UNRELATED:                true,
		pb.SqlInfo_SQL_SUPPORTS_LIKE_ESCAPE_CLAUSE:                true,
		pb.SqlInfo_SQL_SUPPORTS_NON_NULLABLE_COLUMNS:              false,
		pb.SqlInfo_SQL_SUPPORTS_INTEGRITY_ENHANCEMENT_FACILITY:    false,

		pb.SqlInfo_SQL_SUPPORTED_GROUP_BY: bits(
			pb.SqlSupportedGroupBy_SQL_GROUP_BY_UNRELATED,
			pb.SqlSupportedGroupBy_SQL_GROUP_BY_BEYOND_SELECT,
		),
		pb.SqlInfo_SQL_SUPPORTED_GRAMMAR:      bits(pb.SupportedSqlGrammar_SQL_MINIMUM_GRAMMAR),
		pb.SqlInfo_SQL_ANSI92_SUPPORTED_LEVEL: bits(pb.SupportedAnsi92SqlGrammarLevel_ANSI92_ENTRY_SQL),
		pb.SqlInfo_SQL_OUTER_JOINS_SUPPORT_LEVEL: bits(
			pb.SqlOuterJoinsSupportLevel_SQL_LIMITED_OUTER_JOINS,
			pb.SqlOuterJoinsSupportLevel_SQL_FULL_OUTER_JOINS,
		),
		pb.SqlInfo_SQL_SUPPORTED_UNIONS: bits(
			pb.SqlSupportedUnions_SQL_UNION,
			pb.SqlSupportedUnions_SQL_UNION_ALL,
		),
		pb.SqlInfo_SQL_SUPPORTED_SUBQUERIES: bits(
			pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_COMPARISONS, pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_EXISTS,
			pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_INS, pb.SqlSupportedSubqueries_SQL_SUBQUERIES_IN_QUANTIFIEDS),

		pb.SqlInfo_SQL_SCHEMA_TERM:                     "schema",
		pb.SqlInfo_SQL_PROCEDURE_TERM:                  "procedure",
		pb.SqlInfo_SQL_CATALOG_TERM:                    "catalog",
		pb.SqlInfo_SQL_CATALOG_AT_START:                true,
		pb.SqlInfo_SQL_SCHEMAS_SUPPORTED_ACTIONS:       int32(0),
		pb.SqlInfo_SQL_CATALOGS_SUPPORTED_ACTIONS:      int32(0),
		pb.SqlInfo_SQL_SUPPORTED_POSITIONED_COMMANDS:   int32(0),
		pb.SqlInfo_SQL_SELECT_FOR_UPDATE_SUPPORTED:     false,
		pb.SqlInfo_SQL_STORED_PROCEDURES_SUPPORTED:     false,
		pb.SqlInfo_SQL_CORRELATED_SUBQUERIES_SUPPORTED: true,
		pb.SqlInfo_SQL_MAX_ROW_SIZE_INCLUDES_BLOBS:     true,
		pb.SqlInfo_SQL_MAX_STATEMENTS:                  int64(maxPreparedStatements),

		pb.SqlInfo_SQL_DEFAULT_TRANSACTION_ISOLATION: int64(
			pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_READ_COMMITTED,
		),
		pb.SqlInfo_SQL_SUPPORTED_TRANSACTIONS_ISOLATION_LEVELS: bits(
			pb.SqlTransactionIsolationLevel_SQL_TRANSACTION_READ_COMMITTED,
		),
		pb.SqlInfo_SQL_DATA_DEFINITION_CAUSES_TRANSACTION_COMMIT: false,
		pb.SqlInfo_SQL_DATA_DEFINITIONS_IN_TRANSACTIONS_IGNORED:  false,
		pb.SqlInfo_SQL_SUPPORTED_RESULT_SET_TYPES: bits(
			pb.SqlSupportedResultSetType_SQL_RESULT_SET_TYPE_FORWARD_ONLY,
		),

		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_UNSPECIFIED: int32(0),
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_FORWARD_ONLY: bits(
			pb.SqlSupportedResultSetConcurrency_SQL_RESULT_SET_CONCURRENCY_READ_ONLY,
		),
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_SENSITIVE:   int32(0),
		pb.SqlInfo_SQL_SUPPORTED_CONCURRENCIES_FOR_RESULT_SET_SCROLL_INSENSITIVE: int32(0),

		pb.SqlInfo_SQL_BATCH_UPDATES_SUPPORTED:                      true,
		pb.SqlInfo_SQL_SAVEPOINTS_SUPPORTED:                         false,
		pb.SqlInfo_SQL_NAMED_PARAMETERS_SUPPORTED:                   false,
		pb.SqlInfo_SQL_LOCATORS_UPDATE_COPY:                         false,
		pb.SqlInfo_SQL_STORED_FUNCTIONS_USING_CALL_SYNTAX_SUPPORTED: false,
	}
	// The other limits are zero, which is none or unknown.
	for id := pb.SqlInfo_SQL_MAX_BINARY_LITERAL_LENGTH; id <= pb.SqlInfo_SQL_MAX_USERNAME_LENGTH; id++ {
		if info[id] == nil {
			info[id] = int64(0)
		}
	}
	return info
}()

// serverVersion names the dialect first, because adapters choose their SQL by the start of this text.
func serverVersion(own string) string {
	return strings.TrimSpace("duckdb " + numeric.DialectVersion + " dialect, Chevron " + own)
}

// infoRows answers the given ids, or all of them for none, and skips any that is unknown.
func (c caller) infoRows(wanted []uint32) (rows [][]any) {
	info := maps.Clone(fixedInfo)
	info[pb.SqlInfo_FLIGHT_SQL_SERVER_VERSION] = serverVersion(c.service.Version)
	info[pb.SqlInfo_FLIGHT_SQL_SERVER_READ_ONLY] = !c.MayWrite()
	info[pb.SqlInfo_SQL_DDL_SCHEMA] = c.MayWrite()
	info[pb.SqlInfo_SQL_DDL_TABLE] = c.MayWrite()
	info[pb.SqlInfo_SQL_TRANSACTIONS_SUPPORTED] = c.hasTransactions()
	for _, id := range slices.Sorted(maps.Keys(info)) {
		if len(wanted) == 0 || slices.Contains(wanted, uint32(id)) {
			rows = append(rows, []any{uint32(id), info[id]})
		}
	}
	return rows
}
