package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-sched/drover/internal/yamlfile"
	"github.com/drover-sched/drover/scheduler"
)

func loadText(t *testing.T, text string) (Server, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "server.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

const twoPools = `
lease: 20s
retention: 7d
pools:
  - name: annex
    owned: true
    lease: 5s
  - name: cloud
    cores: 4
    memory: 8GiB
    labels: {zone: b, disk: ssd}
    min: 2
    boot_time: 1m
    price: {per_hour: 0.25}
    provider: {kind: process}
`

func TestAFileBecomesPools(t *testing.T) {
	server, err := loadText(t, twoPools)
	if err != nil {
		t.Fatal(err)
	}
	if server.Policy != Default().Policy || server.Retention.Std() != 7*24*time.Hour || server.HeldVMs() != 2 {
		t.Errorf("server: %+v", server)
	}
	specs := server.PoolSpecs()
	if len(specs) != 3 {
		t.Fatalf("pools: %+v", specs)
	}
	private, annex, cloud := specs[0], specs[1], specs[2]
	if private.ID != scheduler.Private || private.Rented || private.Lease != 20*time.Second {
		t.Errorf("private: %+v", private)
	}
	if annex.Rented || annex.Lease != 5*time.Second || annex.VMs != nil {
		t.Errorf("annex: %+v", annex)
	}
	if !cloud.Rented || cloud.Price.PerHour != 0.25 || cloud.VMs.Host.Capacity != (scheduler.Resources{Cores: 4, Memory: 8 << 30}) || cloud.VMs.JoinTimeout <= time.Minute {
		t.Errorf("cloud: %+v, %+v", cloud, cloud.VMs)
	}
	args := server.Pools[1].AgentArgs("cloud-1")
	for _, want := range []string{"--name=cloud-1", "--pool=cloud", "--cores=4", "--memory=8589934592B", "--label=disk=ssd"} {
		if !slices.Contains(args, want) {
			t.Errorf("%s is not among %v", want, args)
		}
	}
}

func TestAPoolThatOnlyAgentsNameIsRented(t *testing.T) {
	if spec, ok := Default().UnlistedPool("cloud"); !ok || !spec.Rented || spec.VMs != nil {
		t.Errorf("cloud: %+v, %v", spec, ok)
	}
	if _, ok := Default().UnlistedPool("My Pool"); ok {
		t.Error("any name is accepted")
	}
}

func TestContradictionsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"lease: 10ms":                                 "too short",
		"retention: 0s":                               "retention",
		"leese: 1m":                                   "line 1",
		"pools: [{name: a}, {name: a}]":               "two pools",
		"pools: [{name: A}]":                          "lower-case",
		"pools: [{name: a, cores: -1}]":               "negative",
		"pools: [{name: a, speed: .nan}]":             "negative",
		"pools: [{name: a, price: {per_hour: -1}}]":   "negative",
		"pools: [{name: a, spending_cap: .inf}]":      "cannot exceed",
		"pools: [{name: a, price: {per_hour: .inf}}]": "cannot exceed",
		"pools: [{name: a, cores: 2000000000}]":       "at most",
		"pools: [{name: a, min: 3, max: 2}]":          "exceed max",
		"pools: [{name: a, spending_cap: 5}]":         "needs a price",
		"pools: [{name: a, lease: 1ms}]":              "too short",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "server.yaml") {
			t.Errorf("%s gives %v; want %q", text, err, want)
		}
	}
}

func FuzzServer(f *testing.F) {
	f.Add(twoPools)
	f.Fuzz(func(t *testing.T, text string) {
		server := Default()
		if yamlfile.Decode([]byte(text), &server) != nil || server.Validate() != nil {
			return
		}
		for _, spec := range server.PoolSpecs() {
			if _, err := json.Marshal(spec); err != nil {
				t.Errorf("the journal could not store the pool: %v", err)
			}
			if spec.ID == "" || spec.Lease < 0 || (spec.VMs != nil && spec.VMs.Host.Capacity.Cores < 1) {
				t.Errorf("an unusable pool is accepted: %+v", spec)
			}
		}
	})
}
