package lakehouse_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"

	"github.com/apache/iceberg-go/table"

	"chevron/fault"
	"chevron/lakehouse"
)

// restCatalog has one table in the namespace db, and asks for a token that it gives out itself.
type restCatalog struct {
	mu       sync.Mutex
	name     string
	metadata table.Metadata
	// answers has the statuses of the next commits, of which only those with 500 take effect.
	answers []int
}

func (c *restCatalog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	reply := func(status int, body any) {
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // the client notices a failure
	}
	fail := func(status int) { reply(status, map[string]any{"error": map[string]any{"code": status}}) }
	var request struct {
		Updates     table.Updates
		Destination struct{ Name string }
	}
	switch path := r.URL.Path; {
	case path == "/token" && r.FormValue("scope") == "tables":
		w.Header().Set("Content-Type", "application/json")
		reply(http.StatusOK, map[string]any{"access_token": "given", "token_type": "Bearer", "expires_in": 3600})
	case r.Header.Get("Authorization") != "Bearer given":
		fail(http.StatusUnauthorized)
	case path == "/v1/config" && r.FormValue("warehouse") == "w", path == "/v1/namespaces":
		reply(http.StatusOK, map[string]any{})
	case r.Method == http.MethodPost && json.NewDecoder(r.Body).Decode(&request) != nil:
		fail(http.StatusBadRequest)
	case path == "/v1/tables/rename":
		c.name = request.Destination.Name
		w.WriteHeader(http.StatusNoContent)
	case path != "/v1/namespaces/db/tables/"+c.name:
		fail(http.StatusNotFound)
	default:
		status := http.StatusOK
		if request.Updates != nil && len(c.answers) > 0 {
			status, c.answers = c.answers[0], c.answers[1:]
		}
		if request.Updates != nil && (status == http.StatusOK || status == http.StatusInternalServerError) {
			c.metadata = must(table.UpdateTableMetadata(c.metadata, request.Updates, ""))
		}
		reply(status, map[string]any{"metadata-location": c.metadata.Location() + "/m.json", "metadata": c.metadata})
	}
}

func TestAnswersOfACatalog(t *testing.T) {
	files := newWritableLake(t)
	files.run("CREATE TABLE t AS SELECT 1 AS i")
	rest := &restCatalog{
		name:     "t",
		metadata: must(table.ParseMetadataBytes(must(os.ReadFile(files.path("t/metadata/v1.metadata.json"))))),
		answers:  []int{http.StatusConflict, http.StatusOK, http.StatusForbidden, http.StatusInternalServerError},
	}
	server := httptest.NewServer(rest)
	defer server.Close()
	l := serve(t, "", lakehouse.Config{IcebergCatalog: server.URL, Writable: true, IcebergProperties: map[string]string{
		"credential": "id:secret", "scope": "tables", "oauth2-server-uri": server.URL + "/token", "warehouse": "w",
	}})
	l.run("INSERT INTO db.t VALUES (2)")
	l.refuse("INSERT INTO db.t VALUES (3)", fault.Denied)
	l.refuse("INSERT INTO db.t VALUES (4)", fault.Unavailable, "may or may not have been committed")
	l.want("FROM db.t", "1; 2; 4")
	files.wantFiles("t/data/*", 3)

	l.run("BEGIN", "ALTER TABLE db.t RENAME TO u")
	l.want("FROM db.u", "1; 2; 4")
	l.refuse("FROM db.t", fault.NotFound)
	l.refuse("INSERT INTO db.u VALUES (5)", fault.Unsupported, "commit first")
	l.run("COMMIT")
	l.want("FROM db.u", "1; 2; 4")
	l.refuse("FROM db.t", fault.NotFound)
}
