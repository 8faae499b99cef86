package config

import (
	"slices"
	"testing"
)

func TestShutdownCommandNeverReachesTheServersOwnHost(t *testing.T) {
	for kind, want := range map[string]bool{"command": true, "process": false} {
		args := Pool{Name: "cloud", Shutdown: "echo off", Provider: &Provider{Kind: kind}}.AgentArgs("cloud-1")
		if slices.Contains(args, "--shutdown=echo off") != want {
			t.Errorf("a %s provider's agent gets %q", kind, args)
		}
	}
}
