package catalog

// Worker is one of the goroutines that pass a query's rows to a writer, a morsel at a time.
type Worker interface {
	// Index returns the worker's number within its query, from 0.
	Index() int
	// AtMorselEnd has flush called once when the current morsel has no more rows.
	AtMorselEnd(flush func() error)
	// InOrder runs do after the actions for all earlier rows, and never beside one: now, or later and
	// on another worker. Until then do holds the given bytes.
	InOrder(bytes int64, do func() error) error
}
