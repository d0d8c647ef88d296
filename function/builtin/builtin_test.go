package builtin

import "testing"

func TestEveryFunctionIsDescribed(t *testing.T) {
	for _, family := range Registry().Families {
		for _, definition := range family.Definitions {
			if definition.Usage == "" || definition.Summary == "" {
				t.Errorf("%s needs a usage and a summary", definition.Name)
			}
		}
	}
}
