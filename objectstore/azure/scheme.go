// Package azure reaches Azure's Blob Storage, and its Data Lake Storage by the same protocol. A version is an ETag.
package azure

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"chevron/fault"
	"chevron/objectstore"
	"chevron/objectstore/cloud"
)

const schemeName = "abfss"

// The properties in which a catalog gives access. Each may be followed by a dot and an account or its host.
const (
	signatureProperty       = "adls.sas-token"
	signatureExpiryProperty = "adls.sas-token-expires-at-ms"
)

// Options has what Azure's own settings cannot say.
type Options struct {
	// Anonymous sends no credentials, for public containers.
	Anonymous bool
	// Timeout is that of [cloud.Tune].
	Timeout time.Duration
}

// Scheme returns the scheme of abfss:// and az://, and of the other spellings that writers use.
func Scheme(options Options) objectstore.Scheme {
	c := &connector{
		own:       ownAccount(),
		anonymous: options.Anonymous,
		client:    cloud.WithoutRedirects(cloud.NewTransport(options.Timeout)),
		stores:    cloud.NewClient(cloud.Vendor{Scheme: schemeName, Name: "Azure"}),
		identity: sync.OnceValues(func() (*azidentity.DefaultAzureCredential, error) {
			return azidentity.NewDefaultAzureCredential(nil)
		}),
	}
	return objectstore.Scheme{
		Name: schemeName, Aliases: []string{"abfs", "az", "azure", "wasbs", "wasb"},
		Spell: c.own.spell, Open: c.opener(c.connect), Vending: c,
	}
}

// connector is what the stores of a scheme share, whatever their credentials. It implements [objectstore.Vending].
type connector struct {
	own       account
	anonymous bool
	client    *http.Client
	stores    *cloud.Client
	identity  func() (*azidentity.DefaultAzureCredential, error)
}

// opener returns a way to open stores, whose clients come from connect.
func (c *connector) opener(connect func(in account, url string) (*container.Client, error)) objectstore.Opener {
	return func(name, folder string) (objectstore.Store, error) {
		in, containerName, err := c.own.locate(name)
		if err != nil {
			return nil, err
		}
		client, err := connect(in, in.url()+"/"+containerName)
		if err != nil {
			return nil, fault.New(fault.Invalid, "the key of the Azure account %q cannot be used: %w", in.name, err)
		}
		return c.stores.Open(&bucket{client: client, endpoint: in.url()}, name, folder), nil
	}
}

func (c *connector) options(policies ...policy.Policy) *container.ClientOptions {
	return &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport:        c.client,
		Retry:            policy.RetryOptions{MaxRetries: -1},
		Telemetry:        policy.TelemetryOptions{Disabled: true},
		PerRetryPolicies: policies,
	}}
}

// connect returns a client with the user's own credentials.
func (c *connector) connect(in account, url string) (*container.Client, error) {
	switch {
	case c.anonymous:
		return container.NewClientWithNoCredential(url, c.options())
	case in.key != "":
		key, err := container.NewSharedKeyCredential(in.name, in.key)
		if err != nil {
			return nil, err
		}
		return container.NewClientWithSharedKeyCredential(url, key, c.options())
	case in.signature != "":
		sign := signer(func(context.Context) (string, error) { return in.signature, nil })
		return container.NewClientWithNoCredential(url, c.options(sign))
	}
	return container.NewClient(url, c, c.options())
}

// GetToken implements [azcore.TokenCredential] with the user's identity.
func (c *connector) GetToken(ctx context.Context, options policy.TokenRequestOptions) (azcore.AccessToken, error) {
	identity, err := c.identity()
	if err != nil {
		return azcore.AccessToken{}, cloud.Unauthorized(err)
	}
	token, err := identity.GetToken(ctx, options)
	if err != nil {
		return token, cloud.Unauthorized(err)
	}
	return token, nil
}

// signer is a policy that adds the shared access signature which it returns to each request.
type signer func(context.Context) (string, error)

func (s signer) Do(request *policy.Request) (*http.Response, error) {
	raw := request.Raw()
	signature, err := s(raw.Context())
	if err != nil {
		return nil, err
	}
	raw.URL.RawQuery = strings.Trim(raw.URL.RawQuery+"&"+strings.TrimPrefix(signature, "?"), "&")
	return request.Next()
}

// isOf reports whether a key is that of a property, for any account.
func isOf(property, key string) bool { return key == property || strings.HasPrefix(key, property+".") }

func (*connector) HasCredentials(properties objectstore.Properties) bool {
	for key, value := range properties {
		if isOf(signatureProperty, key) && value != "" {
			return true
		}
	}
	return false
}

func (*connector) Expiry(properties objectstore.Properties) (earliest time.Time) {
	for key, value := range properties {
		expiry := cloud.ParseExpiry(value)
		isStated := !expiry.IsZero() && (key == cloud.ExpiryProperty || isOf(signatureExpiryProperty, key))
		if isStated && (earliest.IsZero() || expiry.Before(earliest)) {
			earliest = expiry
		}
	}
	return earliest
}

func (c *connector) Opener(
	_ objectstore.Properties, current func(context.Context) (objectstore.Properties, error),
) objectstore.Opener {
	return c.opener(func(in account, url string) (*container.Client, error) {
		return container.NewClientWithNoCredential(url, c.options(signer(func(ctx context.Context) (string, error) {
			properties, err := current(ctx)
			of := func(name string) string { return properties[signatureProperty+"."+name] }
			return cmp.Or(of(in.host("dfs")), of(in.host("blob")), of(in.name), properties[signatureProperty]), err
		})))
	})
}
