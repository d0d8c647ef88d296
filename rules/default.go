package rules

// Default returns the product's pipeline.
func Default() Pipeline {
	return Pipeline{}
}
