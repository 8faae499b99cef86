package cost

import (
	"math"
	"testing"
)

func TestStudyFollowsItsFormula(t *testing.T) {
	const n, makespan, private, public = 21, 699.3, 10411.5, 1069.3
	want := 13891.0732 + 196.42*n + 0.3043*(20*makespan+0.5*(n*makespan-private)+1.2*private) + 1.765805*public
	got := Study().Bill(Usage{PrivateNodes: n, Span: Month, MakespanHours: makespan, PrivateHours: private, PublicHours: public}).Total()
	if math.Abs(got-want) > 0.01 {
		t.Errorf("got %.2f, want %.2f", got, want)
	}
}

func TestOwningScalesWithTheSpanAndRentDoesNot(t *testing.T) {
	model := Model{Fixed: 100, PerPrivateNode: 10, PerMakespanHour: 1, PerPrivateIdleHour: 2, PerPrivateBusyHour: 3, PerPublicHour: 5}
	got := model.Bill(Usage{PrivateNodes: 2, Span: 2 * Month, MakespanHours: 10, PrivateHours: 15, PublicHours: 4, Leases: 7, Egress: 1})
	if want := (Bill{Fixed: 200, Nodes: 40, Power: 10 + 2*5 + 3*15, Rent: 27, Egress: 1}); got != want || got.Total() != 333 {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAddSumsFactorsAndRefusesNonsense(t *testing.T) {
	var m Model
	for i, scale := range []string{"fixed", "fixed", "per_private_node", "per_makespan_hour", "per_private_idle_hour", "per_private_busy_hour", "per_public_hour"} {
		if err := m.Add(scale, float64(i+1)); err != nil {
			t.Fatal(err)
		}
	}
	for scale, amount := range map[string]float64{"yearly": 1, "fixed": -1, "per_public_hour": math.NaN(), "per_private_node": math.Inf(1)} {
		if m.Add(scale, amount) == nil {
			t.Errorf("added %g to %s", amount, scale)
		}
	}
	if want := (Model{3, 3, 4, 5, 6, 7}); m != want {
		t.Errorf("got %+v, want %+v", m, want)
	}
}
