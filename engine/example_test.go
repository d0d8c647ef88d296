package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/apache/arrow-go/v18/arrow"

	"chevron/engine"
	"chevron/logical"
	"chevron/rules"
)

// capRows is a rule of a program's own. It is given the root of the plan, and lets no more than three rows out.
//
//	x  =>  Limit(3, x)
func capRows(_ *rules.Context, root logical.Node) logical.Node {
	return logical.New(&logical.Limit{Input: root, Count: 3})
}

// A program adds a rule to the optimizer. Like any other, it can be switched off by name.
func Example_rule() {
	pipeline, err := rules.Default().After("unnest", rules.Rule{Name: "cap_rows", Rewrite: capRows})
	if err != nil {
		log.Fatal(err)
	}
	e, err := engine.Open(os.TempDir(), engine.Options{Rules: pipeline})
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()
	session := e.NewSession(engine.User{})
	defer session.Close()

	for _, sql := range []string{"FROM range(5)", "SET disabled_rules = 'cap_rows'; FROM range(5)"} {
		query, err := session.Plan(context.Background(), sql)
		if err != nil {
			log.Fatal(err)
		}
		err = query.Run(context.Background(), func(record arrow.RecordBatch) error {
			_, err := fmt.Println(record.Column(0))
			return err
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// [0 1 2]
	// [0 1 2 3 4]
}
