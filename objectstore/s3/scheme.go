package s3

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"chevron/objectstore"
	"chevron/objectstore/cloud"
)

const schemeName = "s3"

// The properties in which a catalog gives access to S3. An endpoint among them is not followed,
// since whoever can write a table can put one there.
const (
	accessKeyProperty    = "s3.access-key-id"
	secretKeyProperty    = "s3.secret-access-key"
	sessionTokenProperty = "s3.session-token"
	tokenExpiryProperty  = "s3.session-token-expires-at-ms"
	regionProperty       = "s3.region"
	clientRegionProperty = "client.region"
)

// Scheme returns the scheme of s3:// and of Hadoop's s3a:// and s3n://.
// The AWS settings are not read until a store is opened.
func Scheme(options Options) objectstore.Scheme {
	c := connector{sync.OnceValues(func() (*client, error) { return connect(context.Background(), options) })}
	return objectstore.Scheme{Name: schemeName, Aliases: []string{"s3a", "s3n"}, Open: c.open, Vending: c}
}

// connector makes its client when it is first needed. It implements [objectstore.Vending].
type connector struct{ client func() (*client, error) }

func (c connector) open(bucket, folder string) (objectstore.Store, error) {
	connected, err := c.client()
	if err != nil {
		return nil, err
	}
	return connected.folder(bucket, folder), nil
}

func (connector) HasCredentials(properties objectstore.Properties) bool {
	return properties[accessKeyProperty] != ""
}

func (connector) Expiry(properties objectstore.Properties) time.Time {
	return cloud.ParseExpiry(cmp.Or(properties[tokenExpiryProperty], properties[cloud.ExpiryProperty]))
}

func (c connector) Opener(
	first objectstore.Properties, current func(context.Context) (objectstore.Properties, error),
) objectstore.Opener {
	credentials := aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		properties, err := current(ctx)
		return aws.Credentials{
			AccessKeyID:     properties[accessKeyProperty],
			SecretAccessKey: properties[secretKeyProperty],
			SessionToken:    properties[sessionTokenProperty],
		}, err
	})
	vended := connector{sync.OnceValues(func() (*client, error) {
		own, err := c.client()
		if err != nil {
			return nil, err
		}
		return own.with(credentials, cmp.Or(first[regionProperty], first[clientRegionProperty])), nil
	})}
	return vended.open
}
