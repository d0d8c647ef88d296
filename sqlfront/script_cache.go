package sqlfront

import "sync"

const (
	// generationBytes bounds the text in one generation. A tree takes some tens of times its text.
	generationBytes = 256 << 10
	// entryOverhead keeps the number of very short scripts bounded too.
	entryOverhead = 64
)

// scriptCache remembers parsed scripts in two generations. When the recent one
// is full it replaces the older, so what was not used during it is dropped.
type scriptCache struct {
	mutex         sync.Mutex
	recent, older map[string][]*Statement
	recentBytes   int
}

func (c *scriptCache) get(script string) ([]*Statement, bool) {
	c.mutex.Lock()
	statements, isRecent := c.recent[script]
	aged, isOlder := c.older[script]
	c.mutex.Unlock()
	if isRecent || !isOlder {
		return statements, isRecent
	}
	c.put(script, aged)
	return aged, true
}

func (c *scriptCache) put(script string, statements []*Statement) {
	bytes := len(script) + entryOverhead
	if bytes > generationBytes {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.recent == nil || c.recentBytes+bytes > generationBytes {
		c.older = c.recent
		c.recent = map[string][]*Statement{}
		c.recentBytes = 0
	}
	c.recent[script] = statements
	c.recentBytes += bytes
}
