package cloud_test

import (
	"crypto/rand"
	"flag"
	"testing"

	"chevron/objectstore"
	"chevron/objectstore/azure"
	"chevron/objectstore/gcs"
	"chevron/objectstore/s3"
	"chevron/objectstore/storetest"
)

var location = flag.String("location", "", "a folder in a bucket, on the server that the environment names")

func TestContract(t *testing.T) {
	if *location == "" {
		t.Skip("it needs a server; make test-lakes runs it against each")
	}
	registry := objectstore.NewRegistry(
		s3.Scheme(s3.Options{}), gcs.Scheme(gcs.Options{}), azure.Scheme(azure.Options{}))
	defer registry.Close()
	storetest.CheckWritable(t, func(t *testing.T) objectstore.Writable {
		objects, err := registry.Folder(*location + "/" + rand.Text())
		if err != nil {
			t.Fatal(err)
		}
		return objects.(objectstore.Writable)
	})
}
