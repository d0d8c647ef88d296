package metastore

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/lib/pq"
	"modernc.org/sqlite"
	sqlitecodes "modernc.org/sqlite/lib"
)

// database is a way to connect to one.
type database struct {
	open func() (*sql.DB, error)
	// numbersParameters says that the parameters of a statement are $1, $2 and so on, and not question marks.
	numbersParameters bool
}

const connectTimeout = 10 * time.Second

// withLogin puts the user and the password into their place in a URL, also from its query or from the properties.
func withLogin(address *url.URL, properties map[string]string) *url.URL {
	query := address.Query()
	password, _ := address.User.Password()
	password = cmp.Or(properties["password"], query.Get("password"), password)
	address.User = url.UserPassword(cmp.Or(properties["user"], query.Get("user"), address.User.Username()), password)
	query.Del("user")
	query.Del("password")
	address.RawQuery = query.Encode()
	return address
}

func postgresAt(address *url.URL) database {
	query := address.Query()
	// The driver would insist on TLS, which PostgreSQL's own client does not.
	query.Set("sslmode", cmp.Or(query.Get("sslmode"), os.Getenv("PGSSLMODE"), "prefer"))
	address.RawQuery = query.Encode()
	return database{numbersParameters: true, open: func() (*sql.DB, error) {
		config, err := pq.NewConfig(address.String())
		if err != nil {
			return nil, err
		}
		config.ConnectTimeout = cmp.Or(config.ConnectTimeout, connectTimeout)
		connector, err := pq.NewConnectorConfig(config)
		if err != nil {
			return nil, err
		}
		return sql.OpenDB(connector), nil
	}}
}

func mysqlAt(address *url.URL) database {
	query := address.Query()
	query.Set("tls", cmp.Or(query.Get("tls"), "preferred"))
	query.Set("autocommit", "true")
	return database{open: func() (*sql.DB, error) {
		config, err := mysql.ParseDSN("tcp(" + address.Host + ")/?" + query.Encode())
		if err != nil {
			return nil, err
		}
		config.User, config.DBName = address.User.Username(), strings.TrimPrefix(address.Path, "/")
		config.Passwd, _ = address.User.Password()
		config.Timeout, config.Logger = cmp.Or(config.Timeout, connectTimeout), &mysql.NopLogger{}
		connector, err := mysql.NewConnector(config)
		if err != nil {
			return nil, err
		}
		return sql.OpenDB(connector), nil
	}}
}

// sqliteAt takes what follows "sqlite:". As in SQLAlchemy, the path starts after three slashes.
func sqliteAt(rest string) database {
	return database{open: func() (*sql.DB, error) {
		path, err := filepath.Abs(strings.TrimPrefix(rest, "///"))
		if err == nil {
			_, err = os.Stat(path)
		}
		if err != nil {
			return nil, fmt.Errorf("%w; an absolute path has four slashes, as in sqlite:////data/catalog.db", err)
		}
		// SQLite's own wait for a lock cannot be canceled, so it is short and [sqlStore.run] repeats it.
		file := url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw&_pragma=busy_timeout(50)"}
		return sql.Open("sqlite", file.String())
	}}
}

// errLocked says that a statement has had no effect, since another had the database.
var errLocked = errors.New("the database is locked")

// classify returns the error of any driver as one of this package's, if it has a meaning here.
func classify(err error) error {
	if refusal, ok := errors.AsType[*pq.Error](err); ok {
		switch refusal.Code.Name() {
		case "unique_violation":
			return ErrTaken
		case "insufficient_privilege", "read_only_sql_transaction",
			"invalid_password", "invalid_authorization_specification":
			return denied(err)
		}
	}
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		const duplicateEntry, databaseDenied, loginDenied, tableDenied, readOnly = 1062, 1044, 1045, 1142, 1290
		switch refusal.Number {
		case duplicateEntry:
			return ErrTaken
		case databaseDenied, loginDenied, tableDenied, readOnly:
			return denied(err)
		}
	}
	if refusal, ok := errors.AsType[*sqlite.Error](err); ok {
		const primaryCode = 0xFF
		switch refusal.Code() & primaryCode {
		case sqlitecodes.SQLITE_CONSTRAINT:
			return ErrTaken
		case sqlitecodes.SQLITE_READONLY:
			return denied(err)
		case sqlitecodes.SQLITE_BUSY:
			return errLocked
		}
	}
	return err
}
