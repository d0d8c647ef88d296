package engine

// generousGarbage is the garbage that may gather for each byte that a collection must scan, while the limit has room.
const generousGarbage = 6

// TuneGarbageCollector fits Go's garbage collector to the engine's memory limit, until the engine is closed.
// A small heap is then collected less often than by default, and a large one does not double past the limit.
//
// It changes a setting of the whole process, so it suits a program whose main work is one engine, and is called once.
// An engine keeps its own buffers within the limit without it. What GOGC or GOMEMLIMIT sets stays as it is.
func (e *Engine) TuneGarbageCollector() {
	growth := int64(generousGarbage)
	if e.options.CacheSize == 0 {
		// Turning the cache off says that memory is dearer than time.
		growth = 1
	}
	e.budget.TuneCollector(growth)
}
