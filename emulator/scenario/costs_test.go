package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-sched/drover/scheduler/cost"
)

const someCosts = `factor,value,quantity,scales
rent,20,50,fixed
staff,500,,fixed
power,0.25,2,per_private_busy_hour
`

func loadCostsText(t *testing.T, text string) (cost.Model, error) {
	path := filepath.Join(t.TempDir(), "costs.csv")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return LoadCosts(path)
}

func TestCostsAsPeopleSaveThem(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(someCosts) }
	for name, text := range map[string]string{
		"clean":           someCosts,
		"Windows":         "\ufeff" + with("\n", "\r\n"),
		"Macintosh":       with("\n", "\r"),
		"tabs":            with(",", "\t"),
		"decimal commas":  "sep=;\n" + with(",", ";", ".", ","),
		"upper case":      strings.ToUpper(someCosts),
		"titles and gaps": "Our costs, 2024\n\n" + with("staff", "  \n,,,\n# a remark\nstaff"),
	} {
		if got, err := loadCostsText(t, text); err != nil || got != (cost.Model{Fixed: 1500, PerPrivateBusyHour: 0.5}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestBadCostsNameTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "no line names the columns value and scales",
		"value,scales\n":                     "nothing in it costs anything",
		someCosts + "x,cheap,1,fixed":        `line 5: the value "cheap" is not a number`,
		someCosts + "x,-1,-1,fixed":          `line 5: the value "-1" is not a number of 0 or more`,
		someCosts + "x,inf,1,fixed":          "line 5: +Inf is not an amount",
		someCosts + "x,1,1,monthly":          `line 5: unknown scale "monthly"`,
		someCosts + "x,0,25,1,fixed":         "line 5: the header has 4 fields and this has 5",
		someCosts + `x,"1,449",1,fixed`:      "line 5: the value \"1,449\" may have decimals or thousands",
		someCosts + `x",1,1,fixed`:           `line 5: bare "`,
		"Title\nvalue;scales\n1.449;fixed\n": "line 3: the value \"1.449\" may have decimals or thousands",
		strings.Repeat(" ", maxCostsSize+1):  "larger than the limit",
	} {
		if _, err := loadCostsText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestExampleCostsAreTheStudys(t *testing.T) {
	model, err := LoadCosts("../../examples/costs.csv")
	if err != nil {
		t.Fatal(err)
	}
	usage := cost.Usage{PrivateNodes: 20, Span: cost.Month, MakespanHours: 700, PrivateHours: 9000, PublicHours: 2000}
	if off := model.Bill(usage).Total() - cost.Study().Bill(usage).Total(); max(off, -off) > 0.01 {
		t.Errorf("the example's bill is off by %g", off)
	}
}

func FuzzCosts(f *testing.F) {
	f.Add(someCosts)
	f.Add("value;scales;;\n0,5;fixed\n")
	f.Fuzz(func(t *testing.T, text string) {
		m, err := readCosts(text)
		least := min(m.Fixed, m.PerPrivateNode, m.PerMakespanHour, m.PerPrivateIdleHour, m.PerPrivateBusyHour, m.PerPublicHour)
		if err == nil && (m == cost.Model{} || !(least >= 0)) {
			t.Fatalf("accepted %+v", m)
		}
	})
}
