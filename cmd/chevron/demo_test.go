package main

import (
	"context"
	"strings"
	"testing"
)

// demoScreen interrupts the demo once that has said how to connect.
type demoScreen struct {
	text      strings.Builder
	interrupt func()
}

func (s *demoScreen) Write(text []byte) (int, error) {
	if strings.Contains(string(text), "To connect:") {
		s.interrupt()
	}
	return s.text.Write(text)
}

func TestTheDemoAnswersItsQuery(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	screen := &demoScreen{interrupt: interrupt}
	if err := demo(ctx, screen, 0); err != nil || !strings.Contains(screen.text.String(), "5 rows in") {
		t.Errorf("the demo ended with %v, after:\n%s", err, &screen.text)
	}
}
