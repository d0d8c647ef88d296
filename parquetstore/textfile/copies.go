package textfile

import (
	"context"
	"sync"

	"chevron/fault"
	"chevron/internal/memory"
	"chevron/internal/spill"
)

// maxIdleCopies bounds the descriptors that copies hold while nobody reads them.
const maxIdleCopies = 64

// Copies keeps the text of large compressed files in temporary ones, where workers can read it from any offset.
// It is safe for concurrent use.
type Copies struct {
	space *spill.Space
	// idleBytes is how much is kept for later queries. The copy that was used last stays whatever its size.
	idleBytes int64

	mu sync.Mutex
	// byFile has one copy for each file, so a new version replaces the old one.
	byFile map[string]*textCopy
	clock  int64
}

// textCopy is closed once it has left [Copies.byFile] and has no users.
type textCopy struct {
	*spill.File
	name, version string
	// made is closed when the copy is complete, or err is set.
	made chan struct{}
	err  error

	users   int
	lastUse int64
}

// NewCopies returns a set of copies in a space, of which it keeps up to idleBytes between queries.
func NewCopies(space *spill.Space, idleBytes int64) *Copies {
	return &Copies{space: space, idleBytes: idleBytes, byFile: map[string]*textCopy{}}
}

// acquire returns the copy of a file's text, which must be released. One caller makes it, and the others wait.
func (c *Copies) acquire(ctx context.Context, account *memory.Account, f *File) (*textCopy, error) {
	for {
		found, isNew := c.find(f.objects.URL(f.info.Path)+"\x00"+f.encoding, f.version)
		if isNew {
			found.err = found.fill(ctx, account, &f.content)
			if found.err != nil {
				c.forget(found)
			}
			close(found.made)
		}
		select {
		case <-found.made:
		case <-ctx.Done():
			c.release(found)
			return nil, context.Cause(ctx)
		}
		if found.err == nil {
			return found, nil
		}
		c.release(found)
		if isNew { // another's failure may be no more than the end of their query
			return nil, found.err
		}
	}
}

func (c *Copies) find(name, version string) (found *textCopy, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found = c.byFile[name]
	if found != nil && found.version == version {
		found.users++
		return found, false
	}
	if found != nil {
		c.remove(found)
	}
	found = &textCopy{File: c.space.NewFile(), name: name, version: version, made: make(chan struct{}), users: 1}
	c.byFile[name] = found
	return found, true
}

func (t *textCopy) fill(ctx context.Context, account *memory.Account, from *content) (err error) {
	defer fault.Recover(&err)
	text, err := from.openStream(ctx, account)
	if err != nil {
		return err
	}
	defer text.Close()
	buffer, err := memory.Alloc[byte](text.account, localReadBytes)
	if err != nil {
		return err
	}
	for atEnd := false; !atEnd; {
		var n int
		n, atEnd, err = fill(ctx, text, buffer)
		if err != nil {
			return err
		}
		if _, err := t.Append(buffer[:n]); err != nil {
			return fault.New(fault.Exhausted, "file %q is decoded into a temporary file: %w", from.info.Path, err)
		}
	}
	return nil
}

func (c *Copies) forget(t *textCopy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(t)
}

func (c *Copies) remove(t *textCopy) {
	if c.byFile[t.name] == t {
		delete(c.byFile, t.name)
	}
	if t.users == 0 {
		_ = t.Close() // nothing in it is wanted any more
	}
}

func (c *Copies) release(t *textCopy) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock++
	t.users--
	t.lastUse = c.clock
	if c.byFile[t.name] != t {
		c.remove(t)
	}
	for oldest := c.oldestInExcess(); oldest != nil; oldest = c.oldestInExcess() {
		c.remove(oldest)
	}
}

// oldestInExcess returns the idle copy that was used longest ago, or nil if all may stay.
func (c *Copies) oldestInExcess() (oldest *textCopy) {
	count, bytes := 0, int64(0)
	for _, t := range c.byFile {
		if t.users > 0 {
			continue
		}
		count++
		bytes += t.Size()
		if oldest == nil || t.lastUse < oldest.lastUse {
			oldest = t
		}
	}
	if count <= 1 || count <= maxIdleCopies && bytes <= c.idleBytes {
		return nil
	}
	return oldest
}

// Close removes the copies, each as soon as nobody reads it.
func (c *Copies) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.byFile {
		c.remove(t)
	}
}
