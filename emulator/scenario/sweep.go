package scenario

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/drover-sched/drover/internal/yamlfile"
)

// Comparison is what "drover simulate" sets side by side. The emulator ignores it.
type Comparison struct {
	// Policies stands in for the scenario's one policy.
	Policies []string `yaml:"policies"`
	// Seeds is how many seeds are run, counting up from the scenario's.
	Seeds   int      `yaml:"seeds"`
	Metrics []string `yaml:"metrics"`
	// Baseline names the policy that the others' first metric is divided by, seed by seed.
	Baseline string `yaml:"baseline"`
	// Sweep maps a variable to a list of values, or to values by name. The file is
	// read once for each combination, with the value in place of $variable.
	Sweep yaml.Node `yaml:"sweep"`
}

// Compared returns the policies to set side by side.
func (s Scenario) Compared() []string {
	if len(s.Policies) == 0 {
		return []string{s.Policy}
	}
	return s.Policies
}

// Choice is the value that a variable of the sweep has in one variant.
type Choice struct {
	Variable string `json:"variable"`
	Name     string `json:"name"`
	value    *yaml.Node
}

// text returns what stands for $variable or, with a key, for $variable.key.
func (c Choice) text(key string) string {
	if key == "" {
		return oneLine(c.value)
	}
	for pair := range slices.Chunk(c.value.Content, 2) {
		if c.value.Kind == yaml.MappingNode && pair[0].Value == key {
			return oneLine(pair[1])
		}
	}
	return oneLine(c.value) + "." + key // as in $trace.swf
}

// Variant is a scenario as it reads for one combination of its sweep's values.
type Variant struct {
	Choices []Choice
	Scenario
}

const maxVariants = 1000

var variableUse = regexp.MustCompile(`\$[a-z][a-z0-9_]*(\.[a-z][a-z0-9_]*)?`)

// ParseVariants reads the text of a scenario over the defaults. It returns one
// variant if there is no sweep, and the first variable changes slowest.
func ParseVariants(text []byte) ([]Variant, error) {
	var head struct {
		Sweep yaml.Node `yaml:"sweep"`
	}
	_ = yaml.Unmarshal(text, &head) // the strict reading below reports what is wrong
	combinations, err := combine(&head.Sweep)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", head.Sweep.Line, err)
	}
	variants := make([]Variant, len(combinations))
	for i, choices := range combinations {
		variants[i] = Variant{choices, Default()}
		unused := slices.Clone(choices)
		filled := variableUse.ReplaceAllStringFunc(string(text), func(use string) string {
			variable, key, _ := strings.Cut(use[1:], ".")
			isUsed := func(c Choice) bool { return c.Variable == variable }
			unused = slices.DeleteFunc(unused, isUsed)
			if at := slices.IndexFunc(choices, isUsed); at >= 0 {
				return choices[at].text(key)
			}
			return use
		})
		if len(unused) > 0 {
			return nil, fmt.Errorf("the sweep's %q is used nowhere; write $%[1]s where its values belong", unused[0].Variable)
		}
		if err := yamlfile.Decode([]byte(filled), &variants[i].Scenario); err != nil {
			return nil, err
		}
	}
	return variants, nil
}

func combine(sweep *yaml.Node) ([][]Choice, error) {
	if !sweep.IsZero() && sweep.Kind != yaml.MappingNode {
		return nil, errors.New("cannot read the sweep; write one like {gap: [4s, 1s]}")
	}
	combinations := [][]Choice{nil}
	for pair := range slices.Chunk(sweep.Content, 2) {
		choices, err := choicesOf(pair[0].Value, pair[1])
		if err != nil {
			return nil, err
		}
		if len(combinations)*len(choices) > maxVariants {
			return nil, fmt.Errorf("the sweep has more than %d combinations; list fewer values", maxVariants)
		}
		var longer [][]Choice
		for _, combination := range combinations {
			for _, choice := range choices {
				longer = append(longer, append(slices.Clip(combination), choice))
			}
		}
		combinations = longer
	}
	return combinations, nil
}

func choicesOf(variable string, values *yaml.Node) (choices []Choice, err error) {
	if variableUse.FindString("$"+variable) != "$"+variable || strings.Contains(variable, ".") {
		return nil, fmt.Errorf("%q cannot name a variable; use lower-case letters, digits and _", variable)
	}
	if len(values.Content) == 0 {
		return nil, fmt.Errorf("the sweep's %q has no values; write a list like [4s, 1s] or names like {low: 4s, high: 1s}", variable)
	}
	width := 1
	if values.Kind == yaml.MappingNode {
		width = 2
	}
	for entry := range slices.Chunk(values.Content, width) {
		choices = append(choices, Choice{variable, oneLine(entry[0]), entry[width-1]})
	}
	return choices, nil
}

// oneLine writes a value so that the lines after it keep their numbers.
func oneLine(value *yaml.Node) string {
	parts := make([]string, len(value.Content))
	for i, child := range value.Content {
		parts[i] = oneLine(child)
		if value.Kind == yaml.MappingNode && i%2 == 0 {
			parts[i] += ":"
		} else if i+1 < len(parts) {
			parts[i] += ","
		}
	}
	switch value.Kind {
	case yaml.MappingNode:
		return "{" + strings.Join(parts, " ") + "}"
	case yaml.SequenceNode:
		return "[" + strings.Join(parts, " ") + "]"
	case yaml.AliasNode:
		return "*" + value.Value
	}
	return value.Value
}
