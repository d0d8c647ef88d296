package metastore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"chevron/catalog"
	"chevron/fault"
)

const (
	// maxConnections keeps a busy server from using up those of the database. Each statement takes a moment.
	maxConnections = 8
	// statementTimeout bounds the wait for a lock, or for a database that has fallen silent.
	statementTimeout = time.Minute
)

// sqlStore is the tables of Iceberg's JDBC catalog, which pyiceberg calls its SQL catalog. It implements [Store].
// Each change is one statement, and so is atomic at any level of isolation.
type sqlStore struct {
	database
	db *sql.DB
	// name tells the catalog from others in the same tables.
	name      string
	warehouse string
	// hasTypes says that the tables are of the second version, which also has rows for views.
	hasTypes bool
}

func openSQL(ctx context.Context, at database, properties map[string]string) (Store, error) {
	db, err := at.open()
	if err != nil {
		return nil, fault.New(fault.Invalid, "the database of the Iceberg catalog cannot be opened: %w", err)
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	s := &sqlStore{database: at, db: db, name: properties["name"], warehouse: properties["warehouse"]}
	if err := s.discover(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// discover finds the version of the tables, and the catalog's name unless that is given.
func (s *sqlStore) discover(ctx context.Context) error {
	err := s.query(ctx, func(rows *sql.Rows) error {
		columns, err := rows.Columns()
		s.hasTypes = slices.Contains(columns, "iceberg_type")
		return err
	}, "SELECT * FROM iceberg_tables WHERE 1 = 0")
	if err != nil {
		return err
	}
	rows, err := s.rows(ctx, "SELECT catalog_name FROM iceberg_tables "+
		"UNION SELECT catalog_name FROM iceberg_namespace_properties ORDER BY 1")
	switch names := slices.Concat(rows...); {
	case err != nil:
		return err
	case s.name == "" && len(names) == 1:
		s.name = names[0]
	case s.name == "" || len(names) > 0 && !slices.Contains(names, s.name):
		return fault.New(fault.Invalid,
			"the database has the Iceberg catalogs %q; say which is meant with --iceberg-property name=NAME", names)
	}
	return nil
}

func (s *sqlStore) Close() { _ = s.db.Close() } // every change is complete

// run calls execute with a statement in the database's dialect, and again while the database is locked.
// After an error, execute may still be running.
func (s *sqlStore) run(ctx context.Context, statement string, execute func(context.Context, string) error) error {
	for i := 1; s.numbersParameters && strings.Contains(statement, "?"); i++ {
		statement = strings.Replace(statement, "?", fmt.Sprint("$", i), 1)
	}
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	// The driver of PostgreSQL waits for an answer also once the context has ended.
	done := make(chan error, 1)
	go func() {
		err := errLocked
		defer func() { done <- err }()
		defer fault.Recover(&err)
		for errors.Is(err, errLocked) && ctx.Err() == nil {
			err = classify(execute(ctx, statement))
		}
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *sqlStore) query(ctx context.Context, read func(*sql.Rows) error, statement string, arguments ...any) error {
	return s.run(ctx, statement, func(ctx context.Context, statement string) error {
		rows, err := s.db.QueryContext(ctx, statement, arguments...)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }() // it was only read
		return errors.Join(read(rows), rows.Err())
	})
}

// rows returns the answer to a query whose columns are text, and never NULL.
func (s *sqlStore) rows(ctx context.Context, statement string, arguments ...any) ([][]string, error) {
	var found [][]string
	err := s.query(ctx, func(rows *sql.Rows) error {
		columns, err := rows.Columns()
		for found = nil; err == nil && rows.Next(); {
			row, into := make([]string, len(columns)), make([]any, len(columns))
			for i := range row {
				into[i] = &row[i]
			}
			err = rows.Scan(into...)
			found = append(found, row)
		}
		return err
	}, statement, arguments...)
	if err != nil {
		return nil, err
	}
	return found, nil
}

// change runs a statement that changes one row, or fails with [ErrMoved] if it finds none.
func (s *sqlStore) change(ctx context.Context, statement string, arguments ...any) error {
	return s.run(ctx, statement, func(ctx context.Context, statement string) error {
		// The pool would repeat a statement whose connection broke, and that would find the row changed by itself.
		connection, err := s.db.Conn(ctx)
		if err != nil {
			return err
		}
		defer func() { _ = connection.Close() }() // it goes back to the pool
		result, err := connection.ExecContext(ctx, statement, arguments...)
		if err != nil {
			return err
		}
		changed, err := result.RowsAffected()
		if err == nil && changed == 0 {
			return ErrMoved
		}
		return err
	})
}

// fromTables is the end of a query of the catalog's tables, whose first parameter is the catalog's name.
func (s *sqlStore) fromTables() string {
	const all = " FROM iceberg_tables WHERE catalog_name = ? AND metadata_location IS NOT NULL"
	if s.hasTypes {
		return all + " AND (iceberg_type = 'TABLE' OR iceberg_type IS NULL)"
	}
	return all
}

func (s *sqlStore) Tables(ctx context.Context) (names []catalog.Name, _ error) {
	rows, err := s.rows(ctx, "SELECT table_namespace, table_name"+s.fromTables(), s.name)
	for _, row := range rows {
		names = append(names, catalog.Name{Schema: row[0], Table: row[1]})
	}
	return names, err
}

// isStorable reports whether a database can have a name. PostgreSQL fails a query that has any other.
func isStorable(name catalog.Name) bool { return !strings.Contains(name.Schema+name.Table, "\x00") }

func (s *sqlStore) Current(ctx context.Context, name catalog.Name) (Pointer, error) {
	if !isStorable(name) {
		return Pointer{}, ErrNoTable
	}
	rows, err := s.rows(ctx, "SELECT table_namespace, table_name, metadata_location"+s.fromTables()+
		" AND table_namespace = ? AND table_name = ?", s.name, name.Schema, name.Table)
	if err != nil {
		return Pointer{}, err
	}
	if rows = rowsOf(rows, name.Schema, name.Table); len(rows) == 0 {
		return Pointer{}, ErrNoTable
	}
	return Pointer{Name: catalog.Name{Schema: rows[0][0], Table: rows[0][1]}, URL: rows[0][2]}, nil
}

// rowsOf keeps the rows that start with some names, in any letter case. A database may also return those of other
// names: the collations of MySQL ignore accents, or spaces at the end.
func rowsOf(rows [][]string, names ...string) [][]string {
	return slices.DeleteFunc(rows, func(row []string) bool {
		return !slices.EqualFunc(row[:len(names)], names, strings.EqualFold)
	})
}

// locationOf returns the location of a namespace, which may be "". One exists if it has a property or a table.
func (s *sqlStore) locationOf(ctx context.Context, schema string) (location string, _ error) {
	rows, err := s.rows(ctx, `
		SELECT namespace, property_key, COALESCE(property_value, '') FROM iceberg_namespace_properties
		WHERE catalog_name = ? AND namespace = ?
		UNION SELECT table_namespace, '', '' FROM iceberg_tables WHERE catalog_name = ? AND table_namespace = ?`,
		s.name, schema, s.name, schema)
	if rows = rowsOf(rows, schema); err == nil && len(rows) == 0 {
		return "", ErrNoSchema
	}
	for _, row := range rows {
		if row[1] == "location" {
			location = row[2]
		}
	}
	return location, err
}

func (s *sqlStore) Place(ctx context.Context, name catalog.Name) (string, error) {
	own, err := s.locationOf(ctx, name.Schema)
	if err != nil {
		return "", err
	}
	return placeIn(own, s.warehouse, name.Schema, name)
}

func (s *sqlStore) Create(ctx context.Context, first Pointer, _ table.Metadata) error {
	columns, values := "catalog_name, table_namespace, table_name, metadata_location", "?, ?, ?, ?"
	if s.hasTypes {
		columns, values = columns+", iceberg_type", values+", 'TABLE'"
	}
	return s.change(ctx, "INSERT INTO iceberg_tables ("+columns+") VALUES ("+values+")",
		s.name, first.Name.Schema, first.Name.Table, first.URL)
}

// changeRow runs the start of a statement on the row of a pointer.
func (s *sqlStore) changeRow(ctx context.Context, old Pointer, start string, arguments ...any) error {
	const where = " WHERE catalog_name = ? AND table_namespace = ? AND table_name = ? AND metadata_location = ?"
	return s.change(ctx, start+where, append(arguments, s.name, old.Name.Schema, old.Name.Table, old.URL)...)
}

func (s *sqlStore) Move(ctx context.Context, old Pointer, url string, _ table.Metadata) error {
	return s.changeRow(ctx, old,
		"UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ?", url, old.URL)
}

func (s *sqlStore) Rename(ctx context.Context, old Pointer, to catalog.Name) error {
	if _, err := s.locationOf(ctx, to.Schema); err != nil {
		return err
	}
	return s.changeRow(ctx, old, "UPDATE iceberg_tables SET table_namespace = ?, table_name = ?", to.Schema, to.Table)
}

func (s *sqlStore) Drop(ctx context.Context, old Pointer) error {
	return s.changeRow(ctx, old, "DELETE FROM iceberg_tables")
}
