package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// automaton is a deterministic automaton for a program, built as texts need it.
// A state is the set of instructions that threads wait at, and the kind of the last character.
type automaton struct {
	program  *syntax.Prog
	anchored bool

	// Characters that the program cannot tell apart are a class. firsts has the first of each.
	firsts []rune
	ascii  [utf8.RuneSelf]uint8

	// next has a row for each state, with a column for each class and one for the end of the
	// text. It holds where the following state's row starts, or one of the outcomes below.
	next    []int32
	states  []state
	rows    map[string]int32
	threads int // in all states

	seen    []bool
	pending []uint32
}

type state struct {
	threads  []uint32
	previous rune // -1 at the start of the text
}

// What a transition may lead to in place of a state.
const (
	unknown = -1 - iota
	matched
	failed
)

// maxTransitions bounds the table. Past it the automaton starts afresh, and at worst does the work of simulating the program.
const maxTransitions = 1 << 18

func newAutomaton(program *syntax.Prog) *automaton {
	a := &automaton{program: program, anchored: program.StartCond()&syntax.EmptyBeginText != 0, seen: make([]bool, len(program.Inst))}
	// Line breaks and word characters matter to the empty-width assertions.
	a.firsts = []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1}
	shared := map[*rune]bool{} // a repeated class is one slice in many instructions
	for _, inst := range program.Inst {
		if len(inst.Rune) == 0 || shared[&inst.Rune[0]] {
			continue
		}
		if len(inst.Rune) == 1 {
			r := inst.Rune[0]
			for a.firsts = append(a.firsts, r, r+1); unicode.SimpleFold(r) != inst.Rune[0]; {
				r = unicode.SimpleFold(r)
				a.firsts = append(a.firsts, r, r+1)
			}
			continue
		}
		shared[&inst.Rune[0]] = true
		for i, r := range inst.Rune {
			a.firsts = append(a.firsts, r+rune(i%2))
		}
	}
	slices.Sort(a.firsts)
	a.firsts = slices.Compact(a.firsts)
	for r := range a.ascii {
		a.ascii[r] = uint8(a.classOf(rune(r)))
	}
	a.forget()
	return a
}

func (a *automaton) classOf(r rune) int32 {
	after, _ := slices.BinarySearch(a.firsts, r+1)
	return int32(after - 1)
}

// forget drops all states but the first, whose row starts at 0.
func (a *automaton) forget() {
	a.next, a.states, a.rows, a.threads = a.next[:0], nil, map[string]int32{}, 0
	a.rowOf(state{previous: -1})
}

func (a *automaton) rowOf(s state) int32 {
	key := binary.LittleEndian.AppendUint32(nil, uint32(s.previous))
	for _, pc := range s.threads {
		key = binary.LittleEndian.AppendUint32(key, pc)
	}
	row, known := a.rows[string(key)]
	if !known {
		row = int32(len(a.next))
		a.rows[string(key)], a.states = row, append(a.states, s)
		a.next = append(a.next, slices.Repeat([]int32{unknown}, len(a.firsts)+1)...)
		a.threads += len(s.threads)
	}
	return row
}

func (a *automaton) matches(s string) bool {
	row, table := int32(0), a.next
	for i := 0; ; {
		class := int32(len(a.firsts))
		if i < len(s) {
			if c := s[i]; c < utf8.RuneSelf {
				class, i = int32(a.ascii[c]), i+1
			} else {
				r, width := utf8.DecodeRuneInString(s[i:])
				class, i = a.classOf(r), i+width
			}
		}
		next := table[row+class]
		if next < 0 {
			if next == unknown {
				next = a.learn(row, class)
				table = a.next
			}
			if next < 0 {
				return next == matched
			}
		}
		row = next
	}
}

// learn works out a transition and records it.
func (a *automaton) learn(row, class int32) int32 {
	from, r := a.states[int(row)/(len(a.firsts)+1)], rune(-1)
	if int(class) < len(a.firsts) {
		r = a.firsts[class]
	}
	threads, reachedMatch := a.advance(from, r)
	next := int32(failed)
	switch {
	case reachedMatch:
		next = matched
	case r < 0 || a.anchored && len(threads) == 0:
	case len(a.next)+a.threads > maxTransitions:
		a.forget()
		return a.rowOf(state{threads, kindOf(r)})
	default:
		next = a.rowOf(state{threads, kindOf(r)})
	}
	a.next[row+class] = next
	return next
}

// kindOf returns one character for all that look alike to the empty-width assertions.
func kindOf(r rune) rune {
	switch {
	case syntax.IsWordChar(r):
		return 'a'
	case r == '\n':
		return r
	}
	return ' '
}

// advance runs the threads of a state, and a new one, over a character or over the end of the text.
func (a *automaton) advance(from state, r rune) (threads []uint32, reachedMatch bool) {
	context := syntax.EmptyOpContext(from.previous, r)
	clear(a.seen)
	a.pending = append(append(a.pending[:0], from.threads...), uint32(a.program.Start))
	for len(a.pending) > 0 {
		pc := a.pending[len(a.pending)-1]
		if a.pending = a.pending[:len(a.pending)-1]; a.seen[pc] {
			continue
		}
		a.seen[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			return nil, true
		case syntax.InstFail:
		case syntax.InstAlt, syntax.InstAltMatch:
			a.pending = append(a.pending, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			a.pending = append(a.pending, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				a.pending = append(a.pending, inst.Out)
			}
		default:
			if r >= 0 && inst.MatchRune(r) {
				threads = append(threads, inst.Out)
			}
		}
	}
	slices.Sort(threads)
	return slices.Compact(threads), false
}
