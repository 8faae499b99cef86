package command

import (
	"strings"
	"testing"

	"github.com/drover-sched/drover/actors/config"
	"github.com/drover-sched/drover/actors/provider"
)

func FuzzParseList(f *testing.F) {
	p, err := New(config.Provider{Create: "true", Destroy: "true", List: "true"}, provider.Scope{Pool: "cloud"})
	if err != nil {
		f.Fatal(err)
	}
	f.Add("cloud-2\r\ncloud-1\tcloud-2\n")
	f.Add("cloud-big-1")
	f.Fuzz(func(t *testing.T, text string) {
		names, _ := p.parseList(text)
		for _, name := range names {
			if serial, ours := strings.CutPrefix(string(name), "cloud-"); !ours || serial == "" || strings.Trim(serial, "0123456789") != "" {
				t.Errorf("%q is taken for one of the pool's VMs", name)
			}
		}
	})
}
