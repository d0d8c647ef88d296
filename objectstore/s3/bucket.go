package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"net/url"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"chevron/objectstore"
	"chevron/objectstore/cloud"
)

// tokenKey is the metadata that holds [cloud.Target.Token].
const tokenKey = "chevron-upload"

// bucket implements [cloud.API].
type bucket struct {
	*client
	name string
}

func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// ifMatch returns the header that asks for a version, which is nil for any.
func ifMatch(version string) *string {
	if version == "" {
		return nil
	}
	return new(`"` + version + `"`)
}

func ifNoneMatch(when cloud.Condition) *string {
	if !when.Absent {
		return nil
	}
	return new("*")
}

func checksumOf(content []byte) *string {
	sum := md5.Sum(content)
	return new(base64.StdEncoding.EncodeToString(sum[:]))
}

func (b *bucket) Endpoint() string { return cmp.Or(aws.ToString(b.api.Options().BaseEndpoint), "aws") }

func (b *bucket) List(ctx context.Context, request cloud.ListRequest) (page cloud.Page, _ error) {
	input := &awss3.ListObjectsV2Input{Bucket: &b.name, Prefix: &request.Prefix, EncodingType: types.EncodingTypeUrl}
	if request.Shallow {
		input.Delimiter = new("/")
	}
	if request.Limit > 0 {
		input.MaxKeys = &request.Limit
	}
	if request.After != "" {
		input.ContinuationToken = &request.After
	}
	listed, err := inRegion(ctx, b, func(in option) (*awss3.ListObjectsV2Output, error) {
		return b.api.ListObjectsV2(ctx, input, in)
	})
	if err != nil {
		return page, err
	}
	decode := func(key *string) string {
		name := aws.ToString(key)
		if decoded, err := url.QueryUnescape(name); err == nil && listed.EncodingType == types.EncodingTypeUrl {
			return decoded
		}
		return name
	}
	for _, entry := range listed.Contents {
		page.Keys = append(page.Keys, objectstore.Info{
			Path:     decode(entry.Key),
			Size:     aws.ToInt64(entry.Size),
			Version:  versionOf(entry.ETag),
			Modified: aws.ToTime(entry.LastModified).UnixMilli(),
		})
	}
	for _, folder := range listed.CommonPrefixes {
		page.Keys = append(page.Keys, objectstore.Info{Path: decode(folder.Prefix)})
	}
	if aws.ToBool(listed.IsTruncated) {
		if page.Next = aws.ToString(listed.NextContinuationToken); page.Next == "" {
			return page, &cloud.Failure{Cause: "the store cut a listing short, and gave no way to go on"}
		}
	}
	return page, nil
}

func (b *bucket) Head(ctx context.Context, key string) (cloud.Object, error) {
	head, err := inRegion(ctx, b, func(in option) (*awss3.HeadObjectOutput, error) {
		return b.api.HeadObject(ctx, &awss3.HeadObjectInput{Bucket: &b.name, Key: &key}, in)
	})
	if err != nil {
		return cloud.Object{}, err
	}
	return cloud.Object{Token: head.Metadata[tokenKey], Info: objectstore.Info{
		Size:     aws.ToInt64(head.ContentLength),
		Version:  versionOf(head.ETag),
		Modified: aws.ToTime(head.LastModified).UnixMilli(),
	}}, nil
}

func (b *bucket) Get(ctx context.Context, key, version string, offset, length int64) (cloud.Range, error) {
	got, err := inRegion(ctx, b, func(in option) (*awss3.GetObjectOutput, error) {
		return b.api.GetObject(ctx, &awss3.GetObjectInput{
			Bucket: &b.name, Key: &key, Range: new(cloud.RangeHeader(offset, length)), IfMatch: ifMatch(version),
		}, in)
	})
	if err != nil {
		return cloud.Range{}, err
	}
	return cloud.Range{Body: got.Body, Version: versionOf(got.ETag), ContentRange: aws.ToString(got.ContentRange)}, nil
}

func (b *bucket) Put(ctx context.Context, target cloud.Target, content []byte, when cloud.Condition) (string, error) {
	put, err := inRegion(ctx, b, func(in option) (*awss3.PutObjectOutput, error) {
		return b.api.PutObject(ctx, &awss3.PutObjectInput{
			Bucket: &b.name, Key: &target.Key, Metadata: map[string]string{tokenKey: target.Token},
			IfMatch: ifMatch(when.Version), IfNoneMatch: ifNoneMatch(when),
			Body: bytes.NewReader(content), ContentMD5: checksumOf(content),
		}, in)
	})
	if err != nil {
		return "", err
	}
	return versionOf(put.ETag), nil
}

func (b *bucket) Delete(ctx context.Context, key, version string) error {
	_, err := inRegion(ctx, b, func(in option) (*awss3.DeleteObjectOutput, error) {
		input := &awss3.DeleteObjectInput{Bucket: &b.name, Key: &key, IfMatch: ifMatch(version)}
		return b.api.DeleteObject(ctx, input, in)
	})
	return err
}

func (b *bucket) Begin(ctx context.Context, target cloud.Target) (cloud.Parts, error) {
	begun, err := inRegion(ctx, b, func(in option) (*awss3.CreateMultipartUploadOutput, error) {
		return b.api.CreateMultipartUpload(ctx, &awss3.CreateMultipartUploadInput{
			Bucket: &b.name, Key: &target.Key, Metadata: map[string]string{tokenKey: target.Token},
		}, in)
	})
	if err != nil {
		return nil, err
	}
	return &multipart{bucket: b, key: &target.Key, id: begun.UploadId}, nil
}

// multipart implements [cloud.Parts].
type multipart struct {
	*bucket
	key, id *string
	// etags has that of each part that has been sent, by its number.
	etags sync.Map
}

func (m *multipart) Send(ctx context.Context, number int, content []byte) error {
	sent, err := inRegion(ctx, m.bucket, func(in option) (*awss3.UploadPartOutput, error) {
		return m.api.UploadPart(ctx, &awss3.UploadPartInput{
			Bucket: &m.name, Key: m.key, UploadId: m.id, PartNumber: new(int32(number)),
			Body: bytes.NewReader(content), ContentMD5: checksumOf(content),
		}, in)
	})
	if err == nil {
		m.etags.Store(number, sent.ETag)
	}
	return err
}

func (m *multipart) Complete(ctx context.Context, count int, when cloud.Condition) (string, error) {
	parts := make([]types.CompletedPart, count)
	for i := range parts {
		etag, _ := m.etags.Load(i + 1)
		parts[i] = types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: etag.(*string)}
	}
	done, err := inRegion(ctx, m.bucket, func(in option) (*awss3.CompleteMultipartUploadOutput, error) {
		return m.api.CompleteMultipartUpload(ctx, &awss3.CompleteMultipartUploadInput{
			Bucket: &m.name, Key: m.key, UploadId: m.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
			IfMatch: ifMatch(when.Version), IfNoneMatch: ifNoneMatch(when),
		}, in)
	})
	if err != nil {
		return "", err
	}
	return versionOf(done.ETag), nil
}

func (m *multipart) Abort(ctx context.Context) {
	_, _ = inRegion(ctx, m.bucket, func(in option) (*awss3.AbortMultipartUploadOutput, error) {
		input := &awss3.AbortMultipartUploadInput{Bucket: &m.name, Key: m.key, UploadId: m.id}
		return m.api.AbortMultipartUpload(ctx, input, in)
	})
}
