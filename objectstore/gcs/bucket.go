package gcs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net/http"
	"strconv"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"chevron/objectstore"
	"chevron/objectstore/cloud"
)

const (
	// tokenKey is the metadata that holds [cloud.Target.Token].
	tokenKey    = "chevron-upload"
	contentType = "application/octet-stream"
)

// bucket implements [cloud.API].
type bucket struct {
	name, endpoint string
	client         *http.Client
	objects        *storage.ObjectsService
}

// failureOf returns an error of the SDK as a [*cloud.Failure].
func failureOf(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*googleapi.Error](err); ok {
		return cloud.Refusal(refusal.Code, refusal.Message)
	}
	return cloud.Breakdown(err)
}

func versionOf(object *storage.Object) string { return strconv.FormatInt(object.Generation, 10) }

// generationOf returns the generation of a version, and for "" the zero that stands for no object.
func generationOf(version string) int64 {
	generation, _ := strconv.ParseInt(version, 10, 64)
	return generation
}

func infoOf(object *storage.Object) objectstore.Info {
	// Each generation is created anew, and the time of the last update also follows the metadata.
	written, _ := time.Parse(time.RFC3339, cmp.Or(object.TimeCreated, object.Updated))
	return objectstore.Info{
		Path: object.Name, Size: int64(object.Size), Version: versionOf(object), Modified: written.UnixMilli(),
	}
}

func objectOf(target cloud.Target) *storage.Object {
	return &storage.Object{
		Name: target.Key, ContentType: contentType, Metadata: map[string]string{tokenKey: target.Token},
	}
}

// checksum is the CRC32C of the bytes that have been added to it.
type checksum uint32

func (c checksum) add(content []byte) checksum {
	return checksum(crc32.Update(uint32(c), crc32.MakeTable(crc32.Castagnoli), content))
}

func (c checksum) String() string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, uint32(c)))
}

func (b *bucket) Endpoint() string { return b.endpoint }

func (b *bucket) List(ctx context.Context, request cloud.ListRequest) (cloud.Page, error) {
	call := b.objects.List(b.name).Context(ctx).Prefix(request.Prefix).
		Fields("nextPageToken", "prefixes", "items(name,size,generation,timeCreated,updated)")
	if request.Shallow {
		call.Delimiter("/")
	}
	if request.Limit > 0 {
		call.MaxResults(int64(request.Limit))
	}
	if request.After != "" {
		call.PageToken(request.After)
	}
	listed, err := call.Do()
	if err != nil {
		return cloud.Page{}, failureOf(err)
	}
	page := cloud.Page{Next: listed.NextPageToken}
	for _, object := range listed.Items {
		page.Keys = append(page.Keys, infoOf(object))
	}
	for _, prefix := range listed.Prefixes {
		page.Keys = append(page.Keys, objectstore.Info{Path: prefix})
	}
	return page, nil
}

func (b *bucket) Head(ctx context.Context, key string) (cloud.Object, error) {
	object, err := b.objects.Get(b.name, key).Context(ctx).Do()
	if err != nil {
		return cloud.Object{}, failureOf(err)
	}
	return cloud.Object{Info: infoOf(object), Token: object.Metadata[tokenKey]}, nil
}

func (b *bucket) Get(ctx context.Context, key, version string, offset, length int64) (cloud.Range, error) {
	call := b.objects.Get(b.name, key).Context(ctx).IfGenerationMatch(generationOf(version))
	call.Header().Set("Range", cloud.RangeHeader(offset, length))
	response, err := call.Download() //nolint:bodyclose // the caller does
	if err != nil {
		return cloud.Range{}, failureOf(err)
	}
	return cloud.Range{
		Body:         response.Body,
		Version:      response.Header.Get("X-Goog-Generation"),
		ContentRange: response.Header.Get("Content-Range"),
	}, nil
}

func (b *bucket) Put(ctx context.Context, target cloud.Target, content []byte, when cloud.Condition) (string, error) {
	object := objectOf(target)
	object.Crc32c = checksum(0).add(content).String()
	call := b.objects.Insert(b.name, object).Context(ctx).
		Media(bytes.NewReader(content), googleapi.ContentType(contentType), googleapi.ChunkSize(0))
	if when != (cloud.Condition{}) {
		call.IfGenerationMatch(generationOf(when.Version))
	}
	written, err := call.Do()
	if err != nil {
		return "", failureOf(err)
	}
	return versionOf(written), nil
}

func (b *bucket) Delete(ctx context.Context, key, version string) error {
	call := b.objects.Delete(b.name, key).Context(ctx)
	if version != "" {
		call.IfGenerationMatch(generationOf(version))
	}
	return failureOf(call.Do())
}
