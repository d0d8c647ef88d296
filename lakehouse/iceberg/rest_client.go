package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/apache/iceberg-go"
	icecatalog "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
)

// newClient returns iceberg-go's client over a [stagingTransport]. Made in this way, it takes the properties that its
// first request needs only as options.
func newClient(ctx context.Context, uri string, properties iceberg.Properties) (*rest.Catalog, error) {
	options := []rest.Option{
		rest.WithAdditionalProps(properties), rest.WithWarehouseLocation(properties["warehouse"]),
		rest.WithOAuthToken(properties["token"]), rest.WithCredential(properties["credential"]),
		rest.WithScope(properties["scope"]), rest.WithAudience(properties["audience"]),
		rest.WithResource(properties["resource"]),
		rest.WithTransportFactory(func(config *tls.Config) (http.RoundTripper, func()) {
			transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config}
			return stagingTransport{transport}, transport.CloseIdleConnections
		}),
	}
	if server := cmp.Or(properties["oauth2-server-uri"], properties["rest.authorization-url"]); server != "" {
		parsed, err := url.ParseRequestURI(server)
		if err != nil {
			return nil, fmt.Errorf("its oauth2-server-uri is no URL: %w", err)
		}
		options = append(options, rest.WithAuthURI(parsed))
	}
	if strings.EqualFold(properties["rest.sigv4-enabled"], "true") {
		options = append(options,
			rest.WithSigV4RegionSvc(properties["rest.signing-region"], properties["rest.signing-name"]))
	}
	if strings.EqualFold(properties["rest.tls.skip-verify"], "true") {
		options = append(options, rest.WithTLSConfig(&tls.Config{InsecureSkipVerify: true})) //nolint:gosec // as asked
	}
	return rest.NewCatalog(ctx, "chevron", uri, options...)
}

// A table is created in two requests. The first stages it: the catalog says where its files belong, and gives the
// credentials for that. The second commits it with its rows. iceberg-go sends both in one call, which leaves no time to
// write the rows. So the transport keeps the second from the catalog, and answers it with the staged table.
type stagingTransport struct{ http.RoundTripper }

// stagingKey has, in the context of such a call, a *[]byte for the answer to the second request.
type stagingKey struct{}

func (t stagingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	answer, isStaging := request.Context().Value(stagingKey{}).(*[]byte)
	if !isStaging || !strings.Contains(request.URL.Path, "/tables") {
		return t.RoundTripper.RoundTrip(request)
	}
	if *answer != nil {
		body := io.NopCloser(bytes.NewReader(*answer))
		response := &http.Response{StatusCode: http.StatusOK, Body: body, ContentLength: -1, Request: request}
		return response, request.Body.Close()
	}
	response, err := t.RoundTripper.RoundTrip(request)
	if err != nil || response.StatusCode != http.StatusOK {
		return response, err
	}
	body, err := io.ReadAll(response.Body)
	_ = response.Body.Close() // only read
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	*answer, err = asCommitted(body)
	return response, err
}

// asCommitted turns the answer to a staging into that to a commit, which must name a metadata file.
func asCommitted(staged []byte) ([]byte, error) {
	var answer struct {
		Location string          `json:"metadata-location"`
		Metadata json.RawMessage `json:"metadata"`
	}
	if err := json.Unmarshal(staged, &answer); err != nil {
		return nil, err
	}
	metadata, err := table.ParseMetadataBytes(answer.Metadata)
	if err != nil {
		return nil, err
	}
	answer.Location = urlOf(metadata, "metadata/staged")
	return json.Marshal(answer)
}

// stageTable returns a table that the catalog has given a place, and that does not exist until it is committed.
func (c *restCatalog) stageTable(
	ctx context.Context, identifier table.Identifier, defined *definition,
) (*table.Table, error) {
	return c.client.CreateTable(context.WithValue(ctx, stagingKey{}, new([]byte)), identifier, defined.schema,
		icecatalog.WithPartitionSpec(&defined.spec), icecatalog.WithSortOrder(defined.order),
		icecatalog.WithProperties(defined.properties),
		icecatalog.WithStagedUpdates(table.NewSetPropertiesUpdate(nil))) // any update asks for staging
}
