package azure

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"chevron/objectstore"
	"chevron/objectstore/cloud"
)

const (
	// tokenKey is the metadata that holds [cloud.Target.Token]. A name cannot have a hyphen.
	tokenKey = "chevron_upload"
	// folderKey marks the empty blob that stands for a directory of Data Lake Storage, or for one that Hadoop made.
	folderKey = "hdi_isfolder"
)

// bucket is a container, and implements [cloud.API].
type bucket struct {
	client   *container.Client
	endpoint string
}

// failureOf returns an error of the SDK as a [*cloud.Failure].
func failureOf(err error) error {
	if err == nil {
		return nil
	}
	refusal, isAnswered := errors.AsType[*azcore.ResponseError](err)
	if !isAnswered {
		return cloud.Breakdown(err)
	}
	status := refusal.StatusCode
	switch bloberror.Code(refusal.ErrorCode) {
	case bloberror.BlobAlreadyExists:
		status = http.StatusPreconditionFailed
	case bloberror.InvalidBlockList: // another writer has published the blob, which drops the blocks of all others
		status = http.StatusPreconditionFailed
	case bloberror.LeaseIDMissing: // its 412 is not about a version
		status = http.StatusConflict
	}
	return cloud.Refusal(status, refusal.ErrorCode)
}

// blob returns the client of a key, unless the service might take that for another.
func (b *bucket) blob(key string) (*blockblob.Client, error) {
	isDots := func(name string) bool { return name == "." || name == ".." }
	if strings.Contains(key, `\`) || slices.ContainsFunc(strings.Split(key, "/"), isDots) {
		return nil, &cloud.Failure{Status: http.StatusBadRequest, Cause: `a path on Azure cannot have "\", "." or ".."`}
	}
	return b.client.NewBlockBlobClient(key), nil
}

func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// metadataOf ignores the case of the name, which HTTP changes.
func metadataOf(metadata map[string]*string, name string) string {
	for key, value := range metadata {
		if strings.EqualFold(key, name) {
			return valueOf(value)
		}
	}
	return ""
}

func versionOf(etag *azcore.ETag) string { return strings.Trim(string(valueOf(etag)), `"`) }

func infoOf(size *int64, etag *azcore.ETag, modified *time.Time, metadata map[string]*string) objectstore.Info {
	if valueOf(size) == 0 && strings.EqualFold(metadataOf(metadata, folderKey), "true") {
		return objectstore.Info{Folder: true}
	}
	return objectstore.Info{Size: valueOf(size), Version: versionOf(etag), Modified: valueOf(modified).UnixMilli()}
}

func conditionsOf(when cloud.Condition) *blob.AccessConditions {
	var conditions blob.ModifiedAccessConditions
	if when.Absent {
		conditions.IfNoneMatch = new(azcore.ETagAny)
	}
	if when.Version != "" {
		conditions.IfMatch = new(azcore.ETag(`"` + when.Version + `"`))
	}
	return &blob.AccessConditions{ModifiedAccessConditions: &conditions}
}

func bodyOf(content []byte) (io.ReadSeekCloser, blob.TransferValidationType) {
	sum := md5.Sum(content)
	return streaming.NopCloser(bytes.NewReader(content)), blob.TransferValidationTypeMD5(sum[:])
}

func (b *bucket) Endpoint() string { return b.endpoint }

func (b *bucket) List(ctx context.Context, request cloud.ListRequest) (page cloud.Page, _ error) {
	options := container.ListBlobsFlatOptions{Prefix: &request.Prefix}
	options.Include.Metadata = true // it tells directories
	if request.Limit > 0 {
		options.MaxResults = &request.Limit
	}
	if request.After != "" {
		options.Marker = &request.After
	}
	var blobs []*container.BlobItem
	if request.Shallow {
		listed, err := b.client.NewListBlobsHierarchyPager("/", &container.ListBlobsHierarchyOptions{
			Prefix: options.Prefix, Include: options.Include, MaxResults: options.MaxResults, Marker: options.Marker,
		}).NextPage(ctx)
		if err != nil {
			return page, failureOf(err)
		}
		blobs, page.Next = valueOf(listed.Segment).BlobItems, valueOf(listed.NextMarker)
		for _, prefix := range valueOf(listed.Segment).BlobPrefixes {
			page.Keys = append(page.Keys, objectstore.Info{Path: valueOf(prefix.Name)})
		}
	} else {
		listed, err := b.client.NewListBlobsFlatPager(&options).NextPage(ctx)
		if err != nil {
			return page, failureOf(err)
		}
		blobs, page.Next = valueOf(listed.Segment).BlobItems, valueOf(listed.NextMarker)
	}
	for _, item := range blobs {
		properties := valueOf(item.Properties)
		info := infoOf(properties.ContentLength, properties.ETag, properties.LastModified, item.Metadata)
		info.Path = valueOf(item.Name)
		if info.Folder {
			info.Path = strings.TrimSuffix(info.Path, "/") + "/"
		}
		page.Keys = append(page.Keys, info)
	}
	return page, nil
}

func (b *bucket) Head(ctx context.Context, key string) (cloud.Object, error) {
	client, err := b.blob(key)
	if err != nil {
		return cloud.Object{}, err
	}
	got, err := client.GetProperties(ctx, nil)
	return cloud.Object{
		Info:  infoOf(got.ContentLength, got.ETag, got.LastModified, got.Metadata),
		Token: metadataOf(got.Metadata, tokenKey),
	}, failureOf(err)
}

func (b *bucket) Get(ctx context.Context, key, version string, offset, length int64) (cloud.Range, error) {
	client, err := b.blob(key)
	if err != nil {
		return cloud.Range{}, err
	}
	got, err := client.DownloadStream(ctx, &blob.DownloadStreamOptions{
		Range:            blob.HTTPRange{Offset: offset, Count: length},
		AccessConditions: conditionsOf(cloud.Condition{Version: version}),
	})
	return cloud.Range{Body: got.Body, Version: versionOf(got.ETag), ContentRange: valueOf(got.ContentRange)},
		failureOf(err)
}

func (b *bucket) Put(ctx context.Context, target cloud.Target, content []byte, when cloud.Condition) (string, error) {
	client, err := b.blob(target.Key)
	if err != nil {
		return "", err
	}
	body, checksum := bodyOf(content)
	written, err := client.Upload(ctx, body, &blockblob.UploadOptions{
		Metadata:         map[string]*string{tokenKey: &target.Token},
		AccessConditions: conditionsOf(when), TransactionalValidation: checksum,
	})
	return versionOf(written.ETag), failureOf(err)
}

func (b *bucket) Delete(ctx context.Context, key, version string) error {
	// The blob of a directory has no slash at its end, though it is listed with one.
	if name, isMarker := strings.CutSuffix(key, "/"); isMarker {
		switch directory, err := b.Head(ctx, name); {
		case directory.Folder:
			key = name
		case err != nil && cloud.StatusOf(err) != http.StatusNotFound:
			return err
		}
	}
	client, err := b.blob(key)
	if err != nil {
		return err
	}
	_, err = client.Delete(ctx, &blob.DeleteOptions{AccessConditions: conditionsOf(cloud.Condition{Version: version})})
	return failureOf(err)
}

func (b *bucket) Begin(_ context.Context, target cloud.Target) (cloud.Parts, error) {
	client, err := b.blob(target.Key)
	return blocks{client, target.Token}, err
}

// blocks implements [cloud.Parts].
type blocks struct {
	client *blockblob.Client
	token  string
}

// id differs from those of other writers of the blob, and has the same length for all parts, as it must.
func (b blocks) id(number int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s-%05d", b.token, number))
}

func (b blocks) Send(ctx context.Context, number int, content []byte) error {
	body, checksum := bodyOf(content)
	options := &blockblob.StageBlockOptions{TransactionalValidation: checksum}
	_, err := b.client.StageBlock(ctx, b.id(number), body, options)
	return failureOf(err)
}

func (b blocks) Complete(ctx context.Context, count int, when cloud.Condition) (string, error) {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = b.id(i + 1)
	}
	written, err := b.client.CommitBlockList(ctx, ids, &blockblob.CommitBlockListOptions{
		Metadata: map[string]*string{tokenKey: &b.token}, AccessConditions: conditionsOf(when),
	})
	return versionOf(written.ETag), failureOf(err)
}

// Abort leaves the blocks to the service, which has no request for this and drops them after a week.
func (blocks) Abort(context.Context) {}
