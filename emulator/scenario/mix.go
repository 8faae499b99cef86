package scenario

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sort"
)

// Kind is one sort of task in a group's mix. It takes from the group every key that it leaves out.
type Kind struct {
	// Weight is how often it is drawn, beside the others; 0 stands for 1.
	Weight float64 `yaml:"weight"`
	Group  `yaml:",inline"`
}

// kinds returns what the group's tasks are drawn from: its mix, or else itself.
func (g Group) kinds() []Kind {
	mix := g.Mix
	if len(mix) == 0 {
		return []Kind{{1, g}}
	}
	g.Mix = nil
	kinds := make([]Kind, len(mix))
	for i, kind := range mix {
		inherit(reflect.ValueOf(&kind).Elem(), reflect.ValueOf(Kind{1, g}))
		kinds[i] = kind
	}
	return kinds
}

// inherit fills in the fields of a struct that are zero, and those of the structs that it embeds.
func inherit(child, parent reflect.Value) {
	for i := range child.NumField() {
		if field := child.Type().Field(i); field.Anonymous && field.Type.Kind() == reflect.Struct {
			inherit(child.Field(i), parent.Field(i))
		} else if field.IsExported() && child.Field(i).IsZero() {
			child.Field(i).Set(parent.Field(i))
		}
	}
}

func (g Group) validateMix() error {
	for i, kind := range g.kinds() {
		err := kind.validate()
		switch own := g.Mix[i]; {
		case !(own.Weight >= 0 && own.Weight <= 1e9):
			err = errors.New("its weight must be from 0 to 1e9")
		case own.Count != 0 || own.Submit != 0 || own.Gap != 0 || own.Mix != nil:
			err = errors.New("count, submit, gap and mix belong to the entry that has the mix; move them there")
		}
		if err != nil {
			return fmt.Errorf("entry %d of its mix: %w", i+1, err)
		}
	}
	return nil
}

// picker returns a function that draws the index of a kind by the weights.
func picker(kinds []Kind, random *rand.Rand) func() int {
	if len(kinds) == 1 {
		return func() int { return 0 }
	}
	upTo, total := make([]float64, len(kinds)), 0.0
	for i, kind := range kinds {
		total += kind.Weight
		upTo[i] = total
	}
	return func() int { return sort.SearchFloat64s(upTo, random.Float64()*total) }
}
