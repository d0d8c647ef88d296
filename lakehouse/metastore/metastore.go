// Package metastore has the Iceberg catalogs that keep only a pointer for each table, to its current metadata file:
// a SQL database, and AWS Glue. A writer makes the next file itself, and commits by moving the pointer if that is
// still as it saw it.
//
// iceberg-go has clients of both, but they read and write the files through file systems of their own, parse them anew
// at each call, and cannot create a table together with its rows.
package metastore

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
)

// Store is a catalog of pointers. It is safe for concurrent use.
//
// A change that fails has had no effect if [IsRefusal] says so. After any other error it may have had, or may yet have.
type Store interface {
	// Tables lists the Iceberg tables of every namespace.
	Tables(ctx context.Context) ([]catalog.Name, error)
	// Current returns the pointer of a table, whose name it spells as the catalog does, or fails with [ErrNoTable].
	Current(ctx context.Context, name catalog.Name) (Pointer, error)
	// Place returns the location for a new table, or fails with [ErrNoSchema].
	Place(ctx context.Context, name catalog.Name) (string, error)
	// Create adds a table, or fails with [ErrTaken].
	Create(ctx context.Context, first Pointer, metadata table.Metadata) error
	// Move points a table to another file.
	// Like the changes below, it fails with [ErrMoved] or [ErrNoTable] unless the old pointer is current.
	Move(ctx context.Context, old Pointer, url string, metadata table.Metadata) error
	// Rename may also fail with [ErrTaken] and [ErrNoSchema].
	Rename(ctx context.Context, old Pointer, to catalog.Name) error
	// Drop leaves the table's files.
	Drop(ctx context.Context, old Pointer) error
	Close()
}

// Pointer is a table, and the location of a metadata file as the catalog spells it.
type Pointer struct {
	Name catalog.Name
	URL  string
}

// The reasons for which a catalog in good order refuses a request.
var (
	ErrNoTable  = errors.New("there is no such table")
	ErrNoSchema = errors.New("there is no such namespace")
	ErrTaken    = errors.New("the name is taken")
	ErrMoved    = errors.New("another writer has changed the table")
)

// IsRefusal reports whether an error of a store shows that the request has had no effect.
func IsRefusal(err error) bool {
	switch fault.CodeOf(err) {
	case fault.Denied, fault.Invalid, fault.Unsupported:
		return true
	default:
		return errors.Is(err, ErrNoTable) || errors.Is(err, ErrNoSchema) || errors.Is(err, ErrTaken) ||
			errors.Is(err, ErrMoved)
	}
}

func denied(cause error) error {
	return fault.New(fault.Denied, "the Iceberg catalog refuses the server: %w", cause)
}

// Open returns the catalog at a URI, once it has answered, or nil if the URI is that of a REST catalog.
// No error repeats the URI, which may hold a password.
func Open(ctx context.Context, uri string, properties map[string]string) (Store, error) {
	if strings.EqualFold(uri, "glue") {
		return openGlue(ctx, properties)
	}
	// JDBC puts a word before the scheme, and SQLAlchemy a driver after it.
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(uri, "jdbc:"), ":")
	scheme, _, _ = strings.Cut(strings.ToLower(scheme), "+")
	if scheme == "sqlite" {
		return openSQL(ctx, sqliteAt(rest), properties)
	}
	parsed, err := url.Parse(scheme + ":" + rest)
	// An "@" after the host is the end of a password that had such a character, and whose start was taken for the host.
	if err != nil || parsed.Opaque != "" || strayAt.MatchString(rest) {
		return nil, fault.New(fault.Invalid, "the address of the Iceberg catalog is no URL; "+
			"in a password or a path, write / ? # @ and %% as %%2F, %%3F, %%23, %%40 and %%25")
	}
	switch scheme {
	case "http", "https":
		return nil, nil
	case "postgres", "postgresql":
		return openSQL(ctx, postgresAt(withLogin(parsed, properties)), properties)
	case "mysql", "mariadb":
		return openSQL(ctx, mysqlAt(withLogin(parsed, properties)), properties)
	}
	return nil, fault.New(fault.Unsupported,
		"the Iceberg catalog must be glue, or a URL that starts with http, https, postgresql, mysql or sqlite")
}

var (
	strayAt = regexp.MustCompile(`^//[^/?#]*:[^/?#]*(?:[/#][^?]*|\?[^=]*)@`)
	secrets = regexp.MustCompile(`:[^:/]*@|password=[^&]*`)
)

// WithoutPassword returns the URI of a catalog in a form that may be kept.
func WithoutPassword(uri string) string { return secrets.ReplaceAllString(uri, "") }

// placeIn returns the location for a new table: in the folder of its namespace if that has one, and otherwise in a
// folder of the warehouse.
func placeIn(own, warehouse, folder string, name catalog.Name) (string, error) {
	switch {
	case own != "":
		return strings.TrimRight(own, "/") + "/" + name.Table, nil
	case warehouse != "":
		return strings.TrimRight(warehouse, "/") + "/" + folder + "/" + name.Table, nil
	}
	return "", fault.New(fault.Invalid, "table %q has nowhere to go, since its namespace has no location; "+
		"start the server with --iceberg-property warehouse=LOCATION", name)
}
