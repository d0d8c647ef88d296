package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// runner finds the matches of a pattern that repeats only single characters, as most do.
// It takes a whole run of them at a time and backtracks, which is quick but not linear,
// so it has a budget, and gives up when that is spent.
type runner struct {
	steps    []runStep
	anchored bool
	first    *runStep // the first that is not a save

	text   string
	budget int
	groups Match
}

type stepKind uint8

const (
	literalStep stepKind = iota
	runOfStep            // least to most characters of a set
	assertStep
	saveStep // notes the position in a slot of the groups
	forkStep // tries the next step, and failing that the target
	jumpStep
)

type runStep struct {
	kind        stepKind
	literal     string
	set         *characterSet
	least, most int
	lazy        bool
	assertion   syntax.EmptyOp
	target      int // a step, or for a save a slot
}

type characterSet struct {
	ascii [256]bool // false for the bytes of other characters
	inst  syntax.Inst
}

var assertions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
	syntax.OpEmptyMatch: 0,
}

// newRunner returns nil for a pattern that repeats anything longer than a character.
func newRunner(tree *syntax.Regexp, anchored bool) *runner {
	const maxSteps = 256 // which bounds the recursion too
	r := &runner{anchored: anchored, groups: make(Match, 2*tree.MaxCap()+2)}
	if !r.add(tree) || len(r.steps) > maxSteps {
		return nil
	}
	r.first = &r.steps[slices.IndexFunc(r.steps, func(s runStep) bool { return s.kind != saveStep })]
	return r
}

// setOf returns the set that a pattern of one character stands for, and nil for any other.
func setOf(tree *syntax.Regexp) *characterSet {
	set := &characterSet{inst: syntax.Inst{Op: syntax.InstRune, Rune: tree.Rune, Arg: uint32(tree.Flags)}}
	switch {
	case tree.Op == syntax.OpAnyChar:
		set.inst.Rune = []rune{0, unicode.MaxRune}
	case tree.Op == syntax.OpAnyCharNotNL:
		set.inst.Rune = []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	case tree.Op != syntax.OpCharClass && (tree.Op != syntax.OpLiteral || len(tree.Rune) != 1):
		return nil
	}
	for c := range rune(utf8.RuneSelf) {
		set.ascii[c] = set.inst.MatchRune(c)
	}
	return set
}

func (r *runner) emit(step runStep) int {
	r.steps = append(r.steps, step)
	return len(r.steps) - 1
}

func (r *runner) add(tree *syntax.Regexp) (ok bool) {
	if assertion, ok := assertions[tree.Op]; ok {
		r.emit(runStep{kind: assertStep, assertion: assertion})
		return true
	}
	switch tree.Op {
	case syntax.OpLiteral:
		if literal := requiredLiteral(tree); literal != "" {
			r.emit(runStep{kind: literalStep, literal: literal})
			return true
		}
		for i := range tree.Rune {
			r.addRun(&syntax.Regexp{Op: tree.Op, Flags: tree.Flags, Rune: tree.Rune[i : i+1]}, 1, 1, false)
		}
		return true
	case syntax.OpCapture:
		r.emit(runStep{kind: saveStep, target: 2 * tree.Cap})
		ok = r.add(tree.Sub[0])
		r.emit(runStep{kind: saveStep, target: 2*tree.Cap + 1})
		return ok
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if !r.add(part) {
				return false
			}
		}
		return true
	case syntax.OpAlternate:
		return r.addChoice(tree.Sub)
	}
	return r.addRepetition(tree)
}

func (r *runner) addRepetition(tree *syntax.Regexp) bool {
	lazy := tree.Flags&syntax.NonGreedy != 0
	switch tree.Op {
	case syntax.OpStar:
		return r.addRun(tree.Sub[0], 0, -1, lazy)
	case syntax.OpPlus:
		return r.addRun(tree.Sub[0], 1, -1, lazy)
	case syntax.OpRepeat:
		return r.addRun(tree.Sub[0], tree.Min, tree.Max, lazy)
	case syntax.OpQuest:
		return r.addRun(tree.Sub[0], 0, 1, lazy) || !lazy && r.addChoice([]*syntax.Regexp{tree.Sub[0], {Op: syntax.OpEmptyMatch}})
	}
	return r.addRun(tree, 1, 1, false)
}

// addRun takes a negative most for any number.
func (r *runner) addRun(character *syntax.Regexp, least, most int, lazy bool) bool {
	set := setOf(character)
	if set != nil {
		r.emit(runStep{kind: runOfStep, set: set, least: least, most: most, lazy: lazy})
	}
	return set != nil
}

func (r *runner) addChoice(choices []*syntax.Regexp) bool {
	if len(choices) == 1 {
		return r.add(choices[0])
	}
	fork := r.emit(runStep{kind: forkStep})
	ok := r.add(choices[0])
	jump := r.emit(runStep{kind: jumpStep})
	r.steps[fork].target = len(r.steps)
	ok = ok && r.addChoice(choices[1:])
	r.steps[jump].target = len(r.steps)
	return ok
}

// find returns the leftmost match from a byte of s on, or nil, unless it gives up.
func (r *runner) find(s string, from int) (m Match, decided bool) {
	const stepsPerByte = 8
	r.text, r.budget = s, stepsPerByte*(len(s)-from+len(r.steps))
	for i := range r.groups {
		r.groups[i] = -1
	}
	for at := from; at <= len(s) && r.budget > 0; at++ {
		if at < len(s) && (!utf8.RuneStart(s[at]) || !r.anchored && r.first.excludes(s[at])) {
			continue
		}
		if r.match(0, at) {
			r.groups[0] = at
			return r.groups, r.budget > 0
		}
		if r.anchored {
			break
		}
	}
	return nil, r.budget > 0
}

// excludes reports whether the step cannot start at a byte.
func (s *runStep) excludes(c byte) bool {
	return s.least > 0 && c < utf8.RuneSelf && !s.set.ascii[c] || s.literal != "" && s.literal[0] != c
}

// match reports whether the steps from pc on match at a byte. If they do not, it leaves the groups as they were.
func (r *runner) match(pc, at int) bool {
	for r.budget--; pc < len(r.steps); pc++ {
		switch step := &r.steps[pc]; step.kind {
		case literalStep:
			if !strings.HasPrefix(r.text[at:], step.literal) {
				return false
			}
			at += len(step.literal)
		case assertStep:
			if step.assertion&^r.context(at) != 0 {
				return false
			}
		case saveStep:
			old := r.groups[step.target]
			if r.groups[step.target] = at; r.match(pc+1, at) {
				return true
			}
			r.groups[step.target] = old
			return false
		case forkStep:
			if r.budget < 0 || r.match(pc+1, at) {
				return r.budget >= 0
			}
			pc = step.target - 1
		case jumpStep:
			pc = step.target - 1
		default:
			return r.matchRun(step, pc+1, at)
		}
	}
	r.groups[1] = at
	return true
}

// context may take single bytes for characters, since no assertion tells apart those outside ASCII.
func (r *runner) context(at int) syntax.EmptyOp {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(r.text[at-1])
	}
	if at < len(r.text) {
		after = rune(r.text[at])
	}
	return syntax.EmptyOpContext(before, after)
}

// take returns where a run of at most so many characters ends, and their number. A negative most is any.
func (r *runner) take(set *characterSet, at, most int) (end, count int) {
	for s := r.text; count != most && at < len(s); count++ {
		if set.ascii[s[at]] {
			at++
		} else if c, width := utf8.DecodeRuneInString(s[at:]); c >= utf8.RuneSelf && set.inst.MatchRune(c) {
			at += width
		} else {
			break
		}
	}
	r.budget -= count
	return at, count
}

func (r *runner) matchRun(step *runStep, next, at int) bool {
	if step.lazy {
		at, count := r.take(step.set, at, step.least)
		for more := 1; count >= step.least && more > 0 && r.budget > 0; count++ {
			if r.match(next, at) {
				return true
			}
			if at, more = r.take(step.set, at, 1); count == step.most {
				break
			}
		}
		return false
	}
	for at, count := r.take(step.set, at, step.most); count >= step.least && r.budget > 0; count-- {
		if r.match(next, at) {
			return true
		}
		_, width := utf8.DecodeLastRuneInString(r.text[:at])
		at -= width
	}
	return false
}
