package cli

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/drover-sched/drover/actors/client"
)

func init() { commands = append(commands, newMetrics) }

func newMetrics() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "metrics",
		Short: "Print the cluster's metrics for Prometheus",
		Long: `Print the leader's metrics in Prometheus's text format. With --json, print a list
of {name, labels, value}, one for each line of that text.`,
		Example: "  drover metrics > drover.tmp && mv drover.tmp drover.prom",
		GroupID: groupCluster,
		Args:    cobra.NoArgs,
	}
	out := newOutput(cmd)
	newConnection(cmd).run(func(ctx context.Context, c *client.Client, _ []string) error {
		text, err := c.Metrics(ctx)
		if err != nil {
			return err
		}
		if !out.json {
			_, err = cmd.OutOrStdout().Write(text)
			return err
		}
		samples, err := parseSamples(text)
		if err != nil {
			return err
		}
		return out.print(samples, nil)
	})
	return cmd
}

type sample struct {
	Name   model.LabelValue `json:"name"`
	Labels model.Metric     `json:"labels"`
	Value  float64          `json:"value"`
}

func parseSamples(text []byte) ([]sample, error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	var samples []sample
	for _, family := range slices.Sorted(maps.Keys(families)) {
		vector, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families[family])
		if err != nil {
			return nil, err
		}
		for _, s := range vector {
			name := s.Metric[model.MetricNameLabel]
			delete(s.Metric, model.MetricNameLabel)
			samples = append(samples, sample{name, s.Metric, float64(s.Value)})
		}
	}
	return samples, nil
}
