package iceberg

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"chevron/catalog"
	"chevron/objectstore"
	"chevron/objectstore/s3"
)

const emptyTable = `{
	"format-version": 2, "table-uuid": "00000000-0000-4000-8000-000000000001", "location": "s3://lake/t",
	"last-sequence-number": 0, "last-updated-ms": 1, "last-column-id": 1, "last-partition-id": 999,
	"current-schema-id": 0, "schemas": [{"type": "struct", "schema-id": 0,
		"fields": [{"id": 1, "name": "id", "type": "long", "required": false}]}],
	"default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": []}],
	"default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}]
}`

// vendor is a REST catalog of one table, and an S3 server that takes only the key which the catalog now gives.
type vendor struct {
	// endpoints is the list that the catalog announces, and settings how it gives credentials with the table.
	endpoints, settings string
	current             atomic.Pointer[vendedKey]
}

type vendedKey struct {
	name    string
	expires time.Time
}

const asCredentials = `"storage-credentials": [{"prefix": "s3://lake/t", "config": %s}]`

func (v *vendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	key := v.current.Load()
	config := fmt.Sprintf(
		`{"s3.access-key-id": %q, "s3.secret-access-key": %[1]q, "s3.session-token-expires-at-ms": "%d"}`,
		key.name, key.expires.UnixMilli())
	var answer string
	switch path := r.URL.Path; {
	case path == "/v1/config":
		answer = `{"defaults": {}, "overrides": {}, "endpoints": [` + v.endpoints + `]}`
	case strings.HasSuffix(path, "/tables/t"):
		answer = `{"metadata-location": "s3://lake/t/metadata/v1.metadata.json", "metadata": ` +
			emptyTable + ", " + fmt.Sprintf(v.settings, config) + "}"
	case strings.HasSuffix(path, "/credentials") && v.endpoints != "":
		answer = "{" + fmt.Sprintf(asCredentials, config) + "}"
	case !strings.Contains(r.Header.Get("Authorization"), "Credential="+key.name+"/"):
		w.WriteHeader(http.StatusForbidden)
	}
	_, _ = w.Write([]byte(answer))
}

func useS3At(t *testing.T, endpoint string) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "own", "AWS_ENDPOINT_URL": endpoint,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
}

func TestVendedCredentialsAreRenewed(t *testing.T) {
	const tables = `"GET /v1/{prefix}/namespaces/{namespace}/tables/{table}`
	for name, v := range map[string]*vendor{
		"at their own endpoint": {endpoints: tables + `", ` + tables + `/credentials"`, settings: asCredentials},
		"with the table":        {settings: asCredentials},
		"among its settings":    {settings: `"config": %s`},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			first := &vendedKey{"first", time.Now().Add(100 * time.Millisecond)}
			v.current.Store(first)
			server := httptest.NewServer(v)
			defer server.Close()
			useS3At(t, server.URL)
			c, err := connectREST(t.Context(), server.URL, nil, objectstore.NewRegistry(s3.Scheme(s3.Options{})))
			check(err)
			loaded, err := c.load(t.Context(), catalog.Name{Schema: "db", Table: "t"})
			check(err)
			locate, err := c.locatorFor(t.Context(), loaded)
			check(err)
			objects, _, err := locate(loaded.Location())
			check(err)
			_, err = objects.Stat(t.Context(), "t/data.parquet")
			check(err)

			// The table is not opened again, as it is not while a long query runs.
			time.Sleep(time.Until(first.expires))
			v.current.Store(&vendedKey{"second", time.Now().Add(time.Hour)})
			_, err = objects.Stat(t.Context(), "t/data.parquet")
			check(err)
		})
	}
}
