package memory

import (
	"strings"
	"testing"

	"chevron/fault"
)

func TestClassesFitTheirSizes(t *testing.T) {
	for bytes := minPooled; bytes < 1<<28; bytes += bytes/37 + 1 {
		if size := classSize(classOf(bytes)); size < bytes || size > bytes+bytes/classesPerPower || classOf(size) != classOf(bytes) {
			t.Fatalf("%d bytes get a buffer of %d", bytes, size)
		}
	}
}

func TestClosingReleasesChildrenAndPermits(t *testing.T) {
	budget := NewBudget(1 << 20)
	query := budget.Open("a query")
	operator := query.Open("a sort")
	var grown []int64
	for n := 1; n < 20_000; n *= 3 {
		if err := Extend(operator, &grown, n); err != nil || grown[n-1] != 0 {
			t.Fatalf("growing to %d: error %v", n, err)
		}
		grown[n-1] = 1
	}
	if !operator.Permit(1000) || query.Used() != budget.Used() || budget.Used() < int64(8*len(grown)) {
		t.Fatalf("the query holds %d bytes and the budget %d", query.Used(), budget.Used())
	}
	if query.Close(); budget.Used() != 0 || budget.permitted.Load() != 0 {
		t.Fatalf("%d bytes are held and %d permitted", budget.Used(), budget.permitted.Load())
	}
}

func TestACacheYieldsBeforeAQueryFails(t *testing.T) {
	budget := NewBudget(1000)
	cache, query := budget.Open("the cache"), budget.Open("a join")
	budget.OnPressure(func(bytes int64) { cache.Release(min(bytes, cache.Used())) })
	if !cache.TryReserve(900) || cache.TryReserve(200) {
		t.Fatal("the cache should get what is free and no more")
	}
	if err := query.Reserve(700); err != nil || cache.Used() != 300 {
		t.Fatalf("error %v, and the cache has %d bytes", err, cache.Used())
	}
	if err := query.Reserve(400); fault.CodeOf(err) != fault.Exhausted || !strings.Contains(err.Error(), "a join") {
		t.Fatalf("error %v, want one that names the join", err)
	}
}

func TestPermitsLeaveRoomForOthers(t *testing.T) {
	budget := NewBudget(100_000)
	first, second := budget.Open("a sort"), budget.Open("a join")
	if first.Permit(50_000) || !first.Permit(45_000) || second.Permit(20_000) || !second.Permit(15_000) {
		t.Fatalf("the permits are %d and %d", first.permit.Load(), second.permit.Load())
	}
	if first.Settle(); !second.Permit(40_000) {
		t.Fatal("a settled permit should be free for others")
	}
}
