package jobfile

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Each type here is both a flag and a YAML value. They read YAML as the text that
// was written, so that 1.10, 007 and no reach a program unchanged.

// setEach hands set the text of a scalar, or of each one in a list.
func setEach(node *yaml.Node, set func(string) error) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	for _, item := range items {
		if err := setOne(item, set); err != nil {
			return err
		}
	}
	return nil
}

func setOne(node *yaml.Node, set func(string) error) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind != yaml.ScalarNode {
		return fmt.Errorf("line %d: a single value belongs here; put quotes around text that has a colon or a bracket", node.Line)
	}
	if err := set(node.Value); err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}

// Number is a whole number in decimal.
type Number int

// Set parses a number.
func (n *Number) Set(text string) error {
	parsed, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil {
		return fmt.Errorf("%.40q is not a whole number; write one like 4", text)
	}
	*n = Number(parsed)
	return nil
}

// UnmarshalYAML is Set.
func (n *Number) UnmarshalYAML(node *yaml.Node) error { return setOne(node, n.Set) }

func (n Number) String() string { return strconv.Itoa(int(n)) }

// Type names the value in a flag's help.
func (Number) Type() string { return "N" }

// Numbers is a list of whole numbers.
type Numbers []int

// Set adds numbers that commas separate.
func (l *Numbers) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		var n Number
		if err := n.Set(item); err != nil {
			return err
		}
		*l = append(*l, int(n))
	}
	return nil
}

// UnmarshalYAML takes one number or a list.
func (l *Numbers) UnmarshalYAML(node *yaml.Node) error { return setEach(node, l.Set) }

func (l Numbers) String() string { return strings.Trim(fmt.Sprint([]int(l)), "[]") }

// Type names the value in a flag's help.
func (Numbers) Type() string { return "N,..." }

// List is a list of words, which a flag adds to each time that it is given.
type List []string

// Set adds a word.
func (l *List) Set(text string) error {
	*l = append(*l, text)
	return nil
}

// UnmarshalYAML takes one word or a list.
func (l *List) UnmarshalYAML(node *yaml.Node) error { return setEach(node, l.Set) }

func (l List) String() string { return strings.Join(l, " ") }

// Type names the value in a flag's help.
func (List) Type() string { return "TEXT" }

// Command is a program and its arguments.
type Command []string

// Set takes a line for the shell.
func (c *Command) Set(script string) error {
	if *c = nil; strings.TrimSpace(script) != "" {
		*c = Command{"sh", "-c", script}
	}
	return nil
}

// UnmarshalYAML takes text for the shell, or a list that is run as it stands.
func (c *Command) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.SequenceNode {
		return (*List)(c).UnmarshalYAML(node)
	}
	return setOne(node, c.Set)
}

func (c Command) String() string { return List(c).String() }

// Type names the value in a flag's help.
func (Command) Type() string { return "COMMAND" }

// Pairs is a list of NAME=VALUE, or of NAME alone. A later one wins.
type Pairs []string

// Set adds a pair.
func (p *Pairs) Set(text string) error { return (*List)(p).Set(text) }

// UnmarshalYAML takes a list, or a mapping in which a name may lack its value.
func (p *Pairs) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return setEach(node, p.Set)
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		name, value := node.Content[i].Value, node.Content[i+1]
		err := setOne(value, func(text string) error {
			if text == "" && value.ShortTag() == "!!null" {
				return p.Set(name)
			}
			return p.Set(name + "=" + text)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Pairs) String() string { return List(p).String() }

// Type names the value in a flag's help.
func (Pairs) Type() string { return "NAME=VALUE" }

// resolve asks bare for the value of a name that has none.
func (p Pairs) resolve(bare func(name string) (string, error)) (values map[string]string, err error) {
	if len(p) == 0 {
		return nil, nil
	}
	values = map[string]string{}
	for _, pair := range p {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			if value, err = bare(name); err != nil {
				return nil, err
			}
		}
		values[name] = value
	}
	return values, nil
}
