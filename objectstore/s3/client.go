// Package s3 reaches S3 and the stores that speak its protocol. A version is an ETag.
package s3

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"chevron/fault"
	"chevron/objectstore/cloud"
)

// Options has what the SDK's own settings cannot say.
type Options struct {
	// Anonymous sends requests unsigned, for public buckets.
	Anonymous bool
	// VirtualHosts puts the bucket in the host name even with a custom endpoint, as is always done for AWS.
	VirtualHosts bool
	// Timeout is that of [cloud.Tune].
	Timeout time.Duration
}

// client reaches the buckets of one endpoint. It is safe for concurrent use.
type client struct {
	api    *awss3.Client
	stores *cloud.Client
	// region is where a bucket is asked for first.
	region string
	// regions has the region of each bucket that has been found in another than the one that was asked.
	regions *sync.Map
}

// connect returns a client with the SDK's usual credentials, region and endpoint.
func connect(ctx context.Context, options Options) (*client, error) {
	settings, err := config.LoadDefaultConfig(ctx,
		config.WithHTTPClient(awshttp.NewBuildableClient()), config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return nil, fault.New(fault.Invalid, "the AWS settings cannot be read: %w", err)
	}
	api := awss3.NewFromConfig(settings, func(o *awss3.Options) {
		tune := func(transport *http.Transport) { cloud.Tune(transport, options.Timeout) }
		o.HTTPClient = settings.HTTPClient.(*awshttp.BuildableClient).WithTransportOptions(tune).Freeze()
		o.UsePathStyle = o.BaseEndpoint != nil && !options.VirtualHosts
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired // a range has no checksum
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired // all stores know Content-MD5
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		if options.Anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		}
	})
	stores := cloud.NewClient(cloud.Vendor{Scheme: schemeName, Name: "AWS", MayIgnoreConditions: true})
	return &client{api: api, stores: stores, region: settings.Region, regions: new(sync.Map)}, nil
}

// with returns a client of the same endpoint and connections, with other credentials. region is "" for its own.
func (c *client) with(credentials aws.CredentialsProvider, region string) *client {
	api := awss3.New(c.api.Options(), func(o *awss3.Options) { o.Credentials = credentials })
	return &client{api: api, stores: c.stores, region: cmp.Or(region, c.region), regions: c.regions}
}

// folder returns the store of a folder of a bucket, which may be "".
func (c *client) folder(name, folder string) *cloud.Store {
	return c.stores.Open(&bucket{client: c, name: name}, name, folder)
}

// option changes the client's settings for one request.
type option = func(*awss3.Options)

func regionOption(region string) option { return func(o *awss3.Options) { o.Region = region } }

// inRegion makes a request in the bucket's region. If S3 answers that it is in another, the request is made again
// there, as are all later ones.
func inRegion[T any](ctx context.Context, b *bucket, request func(option) (*T, error)) (*T, error) {
	asked := b.region
	if known, ok := b.regions.Load(b.name); ok {
		asked = known.(string)
	}
	answer, err := request(regionOption(asked))
	if !mayBeMisdirected(err) {
		return answer, failureOf(err)
	}
	if region := b.regionAfter(ctx, err, asked); region != "" && region != asked {
		if answer, err = request(regionOption(region)); !mayBeMisdirected(err) {
			b.regions.Store(b.name, region)
		}
	}
	return answer, failureOf(err)
}

// mayBeMisdirected reports whether an error may mean that the bucket is in another region than was asked.
//
// The endpoint of another region answers with 301 or 307, or with 400 if the bucket's is one that accounts opt into.
// The right endpoint answers a signature for another region with 400. An answer to HEAD has no body to tell which.
func mayBeMisdirected(err error) bool {
	switch codeOf(err) {
	case "IllegalLocationConstraintException", "AuthorizationHeaderMalformed", "BadRequest":
		return true
	}
	return statusOf(err) == http.StatusMovedPermanently || statusOf(err) == http.StatusTemporaryRedirect
}

// regionAfter returns the bucket's region after such an error, or "" if S3 does not tell it.
func (b *bucket) regionAfter(ctx context.Context, err error, asked string) string {
	if region := regionIn(err); region != "" {
		return region
	}
	// Every answer to this request names the region, even a refusal.
	head, err := b.api.HeadBucket(ctx, &awss3.HeadBucketInput{Bucket: &b.name}, regionOption(asked))
	if err != nil {
		return regionIn(err)
	}
	return aws.ToString(head.BucketRegion)
}

func regionIn(err error) string {
	if failure, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return failure.Response.Header.Get("X-Amz-Bucket-Region")
	}
	return ""
}

func statusOf(err error) int {
	if failure, ok := errors.AsType[*awshttp.ResponseError](err); ok {
		return failure.HTTPStatusCode()
	}
	return 0
}

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// failureOf returns an error of the SDK as a [*cloud.Failure].
func failureOf(err error) error {
	if err == nil {
		return nil
	}
	refusal, isAnswered := errors.AsType[smithy.APIError](err)
	if !isAnswered {
		failure := cloud.Breakdown(err)
		// With a status, the body broke off.
		failure.Transient = statusOf(err) != 0 || isRetryable(err)
		return failure
	}
	failure := cloud.Refusal(statusOf(err), strings.TrimSuffix(refusal.ErrorCode()+": "+refusal.ErrorMessage(), ": "))
	switch refusal.ErrorCode() {
	case "ConditionalRequestConflict": // the answer to one of two conditional writes that overlap
		failure.Transient = true
	case "RequestTimeTooSkewed": // the SDK has set its clock by the answer
		failure.Transient = true
	default:
		failure.Transient = failure.Transient || isRetryable(err)
	}
	if failure.Status == http.StatusConflict {
		failure.Status = http.StatusPreconditionFailed
	}
	return failure
}

func isRetryable(err error) bool {
	return retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}
