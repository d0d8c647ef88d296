package storetest

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"chevron/fault"
	"chevron/objectstore"
)

// CheckWritable tests what [objectstore.Writable] promises. open returns an empty store.
func CheckWritable(t *testing.T, open func(t *testing.T) objectstore.Writable) {
	for name, test := range map[string]func(contract){
		"an upload is unseen until it is published": contract.unseenUntilPublished,
		"a path is taken once":                      contract.takenOnce,
		"replacing takes the current version":       contract.replacing,
		"removing takes the current version":        contract.removing,
		"large objects":                             contract.large,
		"racing writers lose nothing":               contract.racing,
		"paths stay under the root":                 contract.paths,
		"a statement sees its own writes":           contract.ownWrites,
	} {
		t.Run(name, func(t *testing.T) { test(contract{t, open(t)}) })
	}
}

type contract struct {
	*testing.T
	objects objectstore.Writable
}

func (c contract) expect(err error, code fault.Code) {
	c.Helper()
	if err == nil || fault.CodeOf(err) != code {
		c.Fatalf("got the error %v, want one with the code %d", err, code)
	}
}

func (c contract) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c contract) begin(path string, content []byte) objectstore.Upload {
	c.Helper()
	upload, err := c.objects.Create(c.Context(), path)
	c.must(err)
	c.Cleanup(upload.Discard)
	_, err = upload.Write(content)
	c.must(err)
	return upload
}

func (c contract) put(path, content string) objectstore.Info {
	c.Helper()
	info, err := objectstore.Put(c.Context(), c.objects, path, []byte(content))
	c.must(err)
	return info
}

// holds checks that a version is the current one, and has some content.
func (c contract) holds(object objectstore.Info, want []byte) {
	c.Helper()
	current, err := c.objects.Stat(c.Context(), object.Path)
	c.must(err)
	if current.Version != object.Version || current.Size != object.Size {
		c.Fatalf("the store has %+v, and its writer got %+v", current, object)
	}
	got, err := objectstore.ReadAll(c.Context(), c.objects, object)
	c.must(err)
	if !bytes.Equal(got, want) {
		c.Fatalf("%s has %.40q, want %.40q", object.Path, got, want)
	}
}

func (c contract) isEmpty() {
	c.Helper()
	children, err := c.objects.List(c.Context(), "", func(string) bool { return true })
	c.must(err)
	if len(children) > 0 {
		c.Fatalf("the store has %+v", children)
	}
}

func (c contract) unseenUntilPublished() {
	c.begin("dropped/a", []byte("x")).Discard()
	c.isEmpty()
	const path = "t/k=a b+%2F/é.parquet"
	upload := c.begin(path, []byte("whole"))
	_, err := c.objects.Stat(c.Context(), "t")
	c.expect(err, fault.NotFound)
	info, err := upload.Publish(c.Context())
	c.must(err)
	upload.Discard()
	c.holds(info, []byte("whole"))
	c.holds(c.put("empty", ""), nil)
}

func (c contract) takenOnce() {
	late := c.begin("a", []byte("late"))
	first := c.put("a", "first")
	_, err := late.Publish(c.Context())
	c.expect(err, fault.AlreadyExists)
	_, err = objectstore.Put(c.Context(), c.objects, "a", []byte("first"))
	c.expect(err, fault.AlreadyExists)
	c.holds(first, []byte("first"))
}

func (c contract) replacing() {
	first := c.put("a", "1")
	second, err := c.begin("a", []byte("2")).Replace(c.Context(), first)
	c.must(err)
	_, err = c.begin("a", []byte("3")).Replace(c.Context(), first)
	c.expect(err, fault.Changed)
	c.holds(second, []byte("2"))
	c.must(c.objects.Remove(c.Context(), second))
	_, err = c.begin("a", []byte("4")).Replace(c.Context(), second)
	c.expect(err, fault.Changed)
	_, err = c.objects.Stat(c.Context(), "a")
	c.expect(err, fault.NotFound)
}

func (c contract) removing() {
	first := c.put("t/a", "1")
	folder, err := c.objects.Stat(c.Context(), "t")
	c.must(err)
	c.expect(c.objects.Remove(c.Context(), folder), fault.Changed)
	c.must(c.objects.Remove(c.Context(), first))
	c.must(c.objects.Remove(c.Context(), first))
	second := c.put("t/a", "2")
	c.expect(c.objects.Remove(c.Context(), first), fault.Changed)
	c.holds(second, []byte("2"))
	c.must(c.objects.Remove(c.Context(), second))
	c.must(c.objects.Remove(c.Context(), folder))
	c.must(c.objects.Remove(c.Context(), folder))
	c.isEmpty()
}

func (c contract) large() {
	content := make([]byte, objectstore.RemoteUploadBytes/2+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	c.begin("a", content).Discard()
	c.isEmpty()
	late := c.begin("a", content[1:])
	info, err := c.begin("a", content).Publish(c.Context())
	c.must(err)
	_, err = late.Publish(c.Context())
	c.expect(err, fault.AlreadyExists)
	c.holds(info, content)
}

// racing has writers claim numbered paths, and add to a counter.
func (c contract) racing() {
	const writers, rounds = 4, 5
	c.put("counter", "0")
	var claims atomic.Int64
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for round := range rounds {
				path := "claims/" + strconv.Itoa(round) + "/owner"
				switch _, err := objectstore.Put(c.Context(), c.objects, path, []byte{byte(writer)}); {
				case err == nil:
					claims.Add(1)
				case fault.CodeOf(err) != fault.AlreadyExists:
					c.Error(err)
				}
				err := c.increment(writer)
				for fault.CodeOf(err) == fault.Changed {
					err = c.increment(writer)
				}
				if err != nil {
					c.Error(err)
				}
			}
		})
	}
	group.Wait()
	counter, err := c.objects.Stat(c.Context(), "counter")
	c.must(err)
	if claims.Load() != rounds || counter.Size != 1+writers*rounds {
		c.Fatalf("%d claims of %d paths succeeded, and %d of %d additions are left",
			claims.Load(), rounds, counter.Size-1, writers*rounds)
	}
}

// increment makes the counter one byte longer.
func (c contract) increment(writer int) error {
	old, err := c.objects.Stat(c.Context(), "counter")
	if err != nil {
		return err
	}
	upload, err := c.objects.Create(c.Context(), old.Path)
	if err != nil {
		return err
	}
	defer upload.Discard()
	if _, err := upload.Write(bytes.Repeat([]byte{byte(writer)}, int(old.Size)+1)); err != nil {
		return err
	}
	_, err = upload.Replace(c.Context(), old)
	return err
}

func (c contract) paths() {
	for _, path := range []string{"", ".", "../a", "a/../b", "/a", "a//b", "a/"} {
		_, err := c.objects.Create(c.Context(), path)
		c.expect(err, fault.Invalid)
	}
	canceled, cancel := context.WithCancel(c.Context())
	cancel()
	upload := c.begin("a", []byte("x"))
	_, err := upload.Publish(canceled)
	c.expect(err, fault.Canceled)
	upload.Discard()
	c.isEmpty()
}

func (c contract) ownWrites() {
	ctx := new(objectstore.Moment).In(c.Context())
	_, err := c.objects.Stat(ctx, "a")
	c.expect(err, fault.NotFound)
	_, err = objectstore.Put(ctx, c.objects, "a", []byte("x"))
	c.must(err)
	_, err = c.objects.Stat(ctx, "a")
	c.must(err)
}
