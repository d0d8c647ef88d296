package metastore

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"chevron/fault"
	"chevron/objectstore/cloud"
)

// glueClient calls Glue, each of whose actions is a signed POST of JSON. The AWS SDK gives the settings and the
// signature. Its own client of Glue has hundreds of actions, and takes longer to compile than all other clients here.
type glueClient struct {
	settings            aws.Config
	endpoint, catalogID string
}

// object is a JSON object, which keeps the fields that mean nothing here.
type object = map[string]any

func newGlueClient(ctx context.Context, properties map[string]string) (*glueClient, error) {
	options := []func(*config.LoadOptions) error{
		config.WithHTTPClient(awshttp.NewBuildableClient()), config.WithRegion(properties["glue.region"]),
	}
	if key := properties["glue.access-key-id"]; key != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(
			key, properties["glue.secret-access-key"], properties["glue.session-token"])))
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the AWS settings cannot be read: %w", err)
	} else if settings.Region == "" {
		return nil, fault.New(fault.Invalid,
			"each region has its own Glue catalog; set AWS_REGION, or give --iceberg-property glue.region=REGION")
	}
	tune := func(transport *http.Transport) { cloud.Tune(transport, cloud.DefaultTimeout) }
	settings.HTTPClient = settings.HTTPClient.(*awshttp.BuildableClient).WithTransportOptions(tune).Freeze()
	public := "https://glue." + settings.Region + ".amazonaws.com"
	if strings.HasPrefix(settings.Region, "cn-") {
		public += ".cn"
	}
	endpoint := cmp.Or(properties["glue.endpoint"], os.Getenv("AWS_ENDPOINT_URL_GLUE"),
		aws.ToString(settings.BaseEndpoint), public)
	return &glueClient{settings: settings, endpoint: endpoint, catalogID: properties["glue.id"]}, nil
}

// read is call for an action that changes nothing, and so may be repeated.
func (c *glueClient) read(ctx context.Context, action string, input object, output any) error {
	return cloud.Retry(ctx, func() error { return c.call(ctx, action, input, output) })
}

// call makes one attempt at an action. output may be nil.
func (c *glueClient) call(ctx context.Context, action string, input object, output any) error {
	if c.catalogID != "" {
		input["CatalogId"] = c.catalogID
	}
	request, err := c.requestFor(ctx, action, input)
	if err != nil {
		return err
	}
	response, err := c.settings.HTTPClient.Do(request)
	if err != nil {
		return cloud.Breakdown(err)
	}
	defer func() { _ = response.Body.Close() }() // it is only read
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return cloud.Breakdown(err)
	case response.StatusCode != http.StatusOK:
		return glueFailure(response, body)
	case output == nil:
		return nil
	}
	return json.Unmarshal(body, output)
}

func (c *glueClient) requestFor(ctx context.Context, action string, input object) (*http.Request, error) {
	body, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint, bytes.NewReader(body))
	if err != nil {
		return nil, fault.New(fault.Invalid, "the endpoint of Glue is no URL: %w", err)
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("X-Amz-Target", "AWSGlue."+action)
	keys, err := c.settings.Credentials.Retrieve(ctx)
	if err != nil {
		return nil, denied(err)
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(body))
	return request, signer.NewSigner().SignHTTP(ctx, keys, request, digest, "glue", c.settings.Region, time.Now())
}

// glueFailure returns the error in an answer. It is [ErrNoTable] for whatever Glue does not find.
func glueFailure(response *http.Response, body []byte) error {
	var stated struct {
		Type    string `json:"__type"`
		Message string
	}
	_ = json.Unmarshal(body, &stated) // the answer of a proxy has only its status
	// The type may have a namespace before it, and a URL after it.
	kind, _, _ := strings.Cut(cmp.Or(response.Header.Get("X-Amzn-Errortype"), stated.Type), ":")
	kind = kind[strings.LastIndex(kind, "#")+1:]
	failure := cloud.Refusal(response.StatusCode, strings.Trim(kind+": "+stated.Message, ": "))
	switch kind {
	case "EntityNotFoundException":
		return ErrNoTable
	case "AlreadyExistsException":
		return ErrTaken
	case "ConcurrentModificationException":
		return ErrMoved
	case "AccessDeniedException", "UnrecognizedClientException", "InvalidSignatureException", "ExpiredTokenException":
		return denied(failure)
	case "InvalidInputException", "ValidationException", "ResourceNumberLimitExceededException":
		return fault.New(fault.Invalid, "Glue refuses the request: %w", failure)
	case "ThrottlingException", "OperationTimeoutException", "InternalServiceException":
		failure.Transient = true
	}
	return failure
}
