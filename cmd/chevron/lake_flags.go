package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"chevron/catalog"
	"chevron/costing"
	"chevron/lakehouse"
	"chevron/lakehouse/metastore"
	"chevron/objectstore/azure"
	"chevron/objectstore/cloud"
	"chevron/objectstore/gcs"
	"chevron/objectstore/s3"
)

// lakeFlags is the flags that say what a lake has beside its folder.
type lakeFlags struct {
	schemas, tables, icebergProperties []string
	icebergCatalog                     string
	firstSchema, writable              bool
	s3                                 s3.Options
	gcs                                gcs.Options
	azure                              azure.Options
	storeTimeout                       time.Duration
	// private has the files of other flags that must not be read as data.
	private []string
}

func (f *lakeFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.schemas, "schema", nil,
		"NAME=DIR: a further folder of tables, as a schema; may be repeated")
	flags.StringArrayVar(&f.tables, "table", nil,
		"NAME=PATH: one table, from a file, a folder or an Iceberg metadata file; may be repeated")
	flags.StringVar(&f.icebergCatalog, "iceberg-catalog", "",
		"an Iceberg catalog, whose namespaces become schemas: "+
			"glue, or the URL of a REST catalog, PostgreSQL, MySQL or SQLite")
	flags.StringArrayVar(&f.icebergProperties, "iceberg-property", nil,
		"KEY=VALUE for that catalog, such as warehouse, token or credential; may be repeated")
	flags.BoolVar(&f.firstSchema, "first-file-schema", false,
		"take the columns of a folder from its first file, and open others only when a query reads them")
	flags.BoolVar(&f.s3.Anonymous, "s3-anonymous", false, "read S3 without credentials, for public buckets")
	flags.BoolVar(&f.s3.VirtualHosts, "s3-virtual-hosts", false,
		"put the bucket in the host name of a custom S3 endpoint, not in the path")
	flags.BoolVar(&f.gcs.Anonymous, "gcs-anonymous", false,
		"read Google Cloud Storage without credentials, for public buckets")
	flags.BoolVar(&f.azure.Anonymous, "azure-anonymous", false, "read Azure without credentials, for public containers")
	flags.DurationVar(&f.storeTimeout, "store-timeout", cloud.DefaultTimeout,
		"how long a request to an object store may be silent before it is made again")
}

// registerWritable is for the commands that run statements.
func (f *lakeFlags) registerWritable(flags *pflag.FlagSet) {
	flags.BoolVar(&f.writable, "writable", false,
		"let statements create and change tables, views and files in the lake")
}

// namesTables reports whether the flags make a lake even without a folder.
func (f *lakeFlags) namesTables() bool {
	return len(f.schemas)+len(f.tables) > 0 || f.icebergCatalog != ""
}

// needsFolder checks the arguments of a command that takes a folder first, unless flags name the tables.
func (f *lakeFlags) needsFolder(command *cobra.Command, args []string) error {
	if len(f.withFolder(args)) == 0 {
		return fmt.Errorf("name a folder of Parquet files; usage: %s", command.UseLine())
	}
	return nil
}

// withFolder puts "" before arguments that leave out the folder, as they may if flags name the tables.
func (f *lakeFlags) withFolder(args []string) []string {
	if f.namesTables() && (len(args) == 0 || !exists(args[0]) && !hasScheme.MatchString(args[0])) {
		return append([]string{""}, args...)
	}
	return args
}

var hasScheme = regexp.MustCompile(`^[\w+]+://`)

var named = regexp.MustCompile(`(?s)^([^=/]+)=(.+)$`)

// config returns the lake of the flags and some folders.
// A lone folder is the default schema, and each of several has its own name.
func (f *lakeFlags) config(dirs []string) (lakehouse.Config, error) {
	config := lakehouse.Config{
		IcebergCatalog:    f.icebergCatalog,
		IcebergProperties: map[string]string{},
		FirstSchema:       f.firstSchema,
		Writable:          f.writable,
		Private:           f.private,
		S3:                f.s3,
		GCS:               f.gcs,
		Azure:             f.azure,
	}
	if f.storeTimeout <= 0 {
		return config, errors.New("--store-timeout must be more than zero")
	}
	config.S3.Timeout, config.GCS.Timeout, config.Azure.Timeout = f.storeTimeout, f.storeTimeout, f.storeTimeout
	dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return dir == "" })
	for _, dir := range dirs {
		root := lakehouse.Root{Location: dir}
		if parts := named.FindStringSubmatch(dir); parts != nil && !exists(dir) {
			root = lakehouse.Root{Schema: parts[1], Location: parts[2]}
		} else if whole, err := filepath.Abs(dir); len(dirs) > 1 && err == nil {
			root.Schema = filepath.Base(whole)
		}
		config.Roots = append(config.Roots, root)
	}
	err := errors.Join(
		eachNamed("--schema", "NAME=DIR", f.schemas, func(name, dir string) {
			config.Roots = append(config.Roots, lakehouse.Root{Schema: name, Location: dir})
		}),
		eachNamed("--table", "NAME=PATH", f.tables, func(name, path string) {
			table := lakehouse.Table{Name: catalog.Name{Table: name}, Location: path}
			if schema, rest, qualified := strings.Cut(name, "."); qualified {
				table.Name = catalog.Name{Schema: schema, Table: rest}
			}
			config.Tables = append(config.Tables, table)
		}),
		eachNamed("--iceberg-property", "KEY=VALUE", f.icebergProperties, func(key, value string) {
			config.IcebergProperties[key] = value
		}),
	)
	if len(dirs) == 0 && !f.namesTables() {
		err = errors.New("name a folder to serve, or give --table, --schema or --iceberg-catalog")
	}
	return config, err
}

// eachNamed splits each value of a flag. Its error does not repeat the value, which may be a secret.
func eachNamed(flag, form string, values []string, use func(name, value string)) error {
	for _, value := range values {
		parts := named.FindStringSubmatch(value)
		if parts == nil {
			return fmt.Errorf("%s takes %s", flag, form)
		}
		use(parts[1], parts[2])
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// defaultStatsDir is in the first folder if that is local, and otherwise in the user's cache.
// It is "" if there is neither.
func defaultStatsDir(config lakehouse.Config) string {
	identity := metastore.WithoutPassword(config.IcebergCatalog)
	if len(config.Roots) > 0 {
		identity = strings.TrimRight(config.Roots[0].Location, "/")
		if info, err := os.Stat(config.Roots[0].Location); err == nil && info.IsDir() {
			return filepath.Join(config.Roots[0].Location, costing.SidecarFolder)
		}
	} else if len(config.Tables) > 0 {
		identity = config.Tables[0].Location
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "chevron", fmt.Sprintf("stats-%.8x", sha256.Sum256([]byte(identity))))
}
