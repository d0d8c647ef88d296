// Package gcs reaches Google Cloud Storage through its JSON API. A version is a generation.
package gcs

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"chevron/fault"
	"chevron/objectstore"
	"chevron/objectstore/cloud"
)

const (
	schemeName     = "gs"
	publicEndpoint = "https://storage.googleapis.com"
)

// The properties in which a catalog gives access.
const (
	tokenProperty       = "gcs.oauth2.token"
	tokenExpiryProperty = "gcs.oauth2.token-expires-at"
)

// Options has what Google's own settings cannot say.
type Options struct {
	// Anonymous sends no credentials, for public buckets.
	Anonymous bool
	// Timeout is that of [cloud.Tune].
	Timeout time.Duration
}

// Scheme returns the scheme of gs:// and gcs://. It uses Google's application default credentials, which are not looked
// for until a request needs them. If STORAGE_EMULATOR_HOST is set, it sends its requests there, and without them.
func Scheme(options Options) objectstore.Scheme {
	emulator := strings.TrimSuffix(os.Getenv("STORAGE_EMULATOR_HOST"), "/")
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	options.Anonymous = options.Anonymous || emulator != ""
	return schemeAt(cmp.Or(emulator, publicEndpoint), options)
}

func schemeAt(endpoint string, options Options) objectstore.Scheme {
	c := connector{
		endpoint:  endpoint,
		transport: cloud.NewTransport(options.Timeout),
		stores:    cloud.NewClient(cloud.Vendor{Scheme: schemeName, Name: "Google Cloud", PartsInOrder: true}),
	}
	authorize := func(*http.Request) error { return nil }
	if !options.Anonymous {
		authorize = (&defaultCredentials{client: &http.Client{Transport: c.transport}}).authorize
	}
	return objectstore.Scheme{Name: schemeName, Aliases: []string{"gcs"}, Open: c.opener(authorize), Vending: c}
}

// connector is what the stores of a scheme share, whatever their credentials. It implements [objectstore.Vending].
type connector struct {
	endpoint  string
	transport http.RoundTripper
	stores    *cloud.Client
}

// opener returns a way to open stores whose requests get their credentials from authorize.
func (c connector) opener(authorize func(*http.Request) error) objectstore.Opener {
	client := cloud.WithoutRedirects(transport{c.transport, authorize})
	return func(name, folder string) (objectstore.Store, error) {
		service, err := storage.NewService(context.Background(),
			option.WithHTTPClient(client), option.WithEndpoint(c.endpoint+"/storage/v1/"))
		if err != nil {
			return nil, fault.New(fault.Invalid, "the settings of Google Cloud Storage cannot be used: %w", err)
		}
		api := &bucket{name: name, endpoint: c.endpoint, client: client, objects: service.Objects}
		return c.stores.Open(api, name, folder), nil
	}
}

func (connector) HasCredentials(properties objectstore.Properties) bool {
	return properties[tokenProperty] != ""
}

func (connector) Expiry(properties objectstore.Properties) time.Time {
	return cloud.ParseExpiry(cmp.Or(properties[tokenExpiryProperty], properties[cloud.ExpiryProperty]))
}

func (c connector) Opener(
	_ objectstore.Properties, current func(context.Context) (objectstore.Properties, error),
) objectstore.Opener {
	return c.opener(func(request *http.Request) error {
		properties, err := current(request.Context())
		request.Header.Set("Authorization", "Bearer "+properties[tokenProperty])
		return err
	})
}

// transport completes the headers of each request.
type transport struct {
	next      http.RoundTripper
	authorize func(*http.Request) error
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	// Without it, the service unpacks an object that is marked as compressed, and ignores the range.
	if request.Header.Get("Range") != "" {
		request.Header.Set("Accept-Encoding", "gzip")
	}
	if err := t.authorize(request); err != nil {
		if request.Body != nil {
			_ = request.Body.Close() // it is only read
		}
		return nil, cloud.Breakdown(err)
	}
	return t.next.RoundTrip(request)
}

// defaultCredentials is Google's application default credentials.
type defaultCredentials struct {
	client *http.Client

	// The search may ask the network and takes no context, so it runs on its own. It closes searched.
	search   sync.Once
	searched chan struct{}
	found    *auth.Credentials
	err      error
}

func (d *defaultCredentials) authorize(request *http.Request) error {
	d.search.Do(func() {
		d.searched = make(chan struct{})
		go func() {
			defer close(d.searched)
			d.found, d.err = credentials.DetectDefault(&credentials.DetectOptions{
				Scopes: []string{storage.DevstorageReadWriteScope, storage.CloudPlatformScope}, Client: d.client,
			})
		}()
	})
	ctx := request.Context()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-d.searched:
	}
	if d.err != nil {
		return cloud.Unauthorized(d.err)
	}
	token, err := d.found.Token(ctx)
	if err != nil {
		return cloud.Unauthorized(err)
	}
	request.Header.Set("Authorization", "Bearer "+token.Value)
	project, err := d.found.QuotaProjectID(ctx)
	if project != "" {
		request.Header.Set("X-Goog-User-Project", project)
	}
	return err
}
