package objectstore

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

// FileScheme is the name of the scheme that serves local paths, with or without "file:" before them.
const FileScheme = "file"

// Scheme is a kind of storage, whose locations are NAME://BUCKET/PATH.
type Scheme struct {
	// Name is the spelling in clean URLs, in lower case. [Store.URL] must use it.
	Name string
	// Aliases has other names for the same storage, as s3a is for s3.
	Aliases []string
	// Spell, if set, gives BUCKET/PATH in its one spelling, for storage whose buckets have several.
	Spell func(bucketAndPath string) string
	// Open opens a store with the user's own settings and credentials.
	Open Opener
	// Vending is nil if the scheme cannot use credentials that a catalog gives.
	Vending Vending
}

// Opener returns the store whose root is a folder of a bucket. The folder is "" for the whole bucket.
type Opener func(bucket, folder string) (Store, error)

// Properties is what a catalog says about a table's storage, under the keys of Iceberg's REST protocol.
type Properties = map[string]string

// Vending uses the short-lived credentials that a catalog gives out with a table.
type Vending interface {
	// HasCredentials reports whether properties hold credentials for the scheme.
	HasCredentials(properties Properties) bool
	// Expiry returns when those credentials expire, or the zero time if the properties do not say.
	Expiry(properties Properties) time.Time
	// Opener returns a way to open stores that take their settings from first, and that call current for the
	// credentials of each request.
	Opener(first Properties, current func(context.Context) (Properties, error)) Opener
}

// Registry chooses the store of a location by its scheme, and opens each store once. It is safe for concurrent use.
type Registry struct {
	schemes []Scheme

	mu     sync.Mutex
	stores map[address]Store
}

// NewRegistry returns a registry of some schemes. Of two that share a name, the first counts. It must be closed.
func NewRegistry(schemes ...Scheme) *Registry {
	return &Registry{schemes: slices.Clone(schemes), stores: map[address]Store{}}
}

// Schemes returns the registry's schemes. The caller must not change them.
func (r *Registry) Schemes() []Scheme { return r.schemes }

func (r *Registry) schemeNamed(name string) *Scheme {
	isName := func(other string) bool { return strings.EqualFold(other, name) }
	for i := range r.schemes {
		if scheme := &r.schemes[i]; isName(scheme.Name) || slices.ContainsFunc(scheme.Aliases, isName) {
			return scheme
		}
	}
	return nil
}

// SchemeOf returns the scheme of an absolute location, or nil if the registry has none for it.
func (r *Registry) SchemeOf(location string) *Scheme {
	at, _ := r.parse(r.Clean(location)) // a failure leaves the scheme nil
	return at.scheme
}

// Folder returns the store whose root is the folder at a location.
func (r *Registry) Folder(location string) (Store, error) {
	at, err := r.addressOf(location)
	if err != nil {
		return nil, err
	}
	return r.open(at)
}

// Locator splits a location into a store and a path in that, or refuses it.
type Locator func(location string) (Store, string, error)

// Locate is the [Locator] that refuses nothing. Its stores are whole buckets, or the whole file system.
func (r *Registry) Locate(location string) (Store, string, error) {
	at, err := r.addressOf(location)
	if err != nil {
		return nil, "", err
	}
	objects, err := r.open(address{scheme: at.scheme, bucket: at.bucket})
	return objects, at.path, err
}

// LocatorWith returns [Registry.Locate], except that the stores of one scheme are opened in another way,
// such as with a catalog's credentials. Those stores are never closed, so they must share what they hold open.
func (r *Registry) LocatorWith(scheme *Scheme, open Opener) Locator {
	other := NewRegistry(Scheme{Name: scheme.Name, Aliases: scheme.Aliases, Spell: scheme.Spell, Open: open})
	return func(location string) (Store, string, error) {
		if other.SchemeOf(location) != nil {
			return other.Locate(location)
		}
		return r.Locate(location)
	}
}

func (r *Registry) addressOf(location string) (address, error) {
	url, err := r.Absolute(location)
	if err != nil {
		return address{}, err
	}
	return r.parse(url)
}

func (r *Registry) open(root address) (Store, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if objects, isOpen := r.stores[root]; isOpen {
		return objects, nil
	}
	objects, err := root.scheme.Open(root.bucket, root.path)
	if err != nil {
		return nil, err
	}
	r.stores[root] = objects
	return objects, nil
}

// Close closes the stores that were opened.
func (r *Registry) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, objects := range r.stores {
		objects.Close()
	}
}
