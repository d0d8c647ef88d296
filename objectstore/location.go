package objectstore

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"chevron/fault"
)

// Clean spells a location in one way, so that locations can be compared as strings.
// It leaves relative paths and unknown schemes alone.
//
//	file:///data/./t  =>  /data/t
//	S3A://bucket/t/   =>  s3://bucket/t
func (r *Registry) Clean(location string) string {
	name, rest, hasColon := strings.Cut(location, ":")
	scheme := r.schemeNamed(name)
	switch {
	case strings.HasPrefix(location, "/"):
		return path.Clean(location)
	case scheme == nil || !hasColon:
		return location
	case scheme.Name == FileScheme:
		return path.Clean(strings.TrimPrefix(rest, "//localhost"))
	case scheme.Spell != nil:
		rest = scheme.Spell(strings.Trim(rest, "/"))
	}
	return scheme.Name + "://" + strings.Trim(rest, "/")
}

// Absolute returns a location as a clean URL. A relative path starts at the working folder.
func (r *Registry) Absolute(location string) (string, error) {
	url := r.Clean(location)
	if !IsLocal(url) && !strings.Contains(url, "://") {
		return filepath.Abs(url)
	}
	if _, err := r.parse(url); err != nil {
		return "", r.unsupported(location)
	}
	return url, nil
}

// address is a clean URL in its parts. That of a local path has no bucket.
type address struct {
	scheme       *Scheme
	bucket, path string
}

func (r *Registry) parse(url string) (address, error) {
	name, rest, _ := strings.Cut(url, "://")
	if IsLocal(url) {
		name, rest = FileScheme, url
	}
	scheme := r.schemeNamed(name)
	if scheme == nil || rest == "" {
		return address{}, r.unsupported(url)
	}
	bucket, inBucket, _ := strings.Cut(rest, "/")
	return address{scheme, bucket, inBucket}, nil
}

func (r *Registry) unsupported(location string) error {
	forms := "a local path"
	for _, scheme := range r.schemes {
		if scheme.Name != FileScheme {
			forms += " nor " + scheme.Name + "://BUCKET/PREFIX"
		}
	}
	return fault.New(fault.Unsupported, "%q is neither %s", location, forms)
}

// IsLocal reports whether a clean URL is a path of the file system.
func IsLocal(url string) bool { return strings.HasPrefix(url, "/") }

var absoluteStart = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*:)?/`)

// IsAbsolute reports whether a location starts with a scheme or a slash.
func IsAbsolute(location string) bool { return absoluteStart.MatchString(location) }

// Within returns the path of a URL under a folder, and whether it lies there. Both must be clean.
func Within(url, folder string) (string, bool) {
	if url == folder {
		return "", true
	}
	return strings.CutPrefix(url, strings.TrimSuffix(folder, "/")+"/")
}
