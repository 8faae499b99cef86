package trace

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
)

const (
	noProfile = "profile is missing"
	notADelay = "profile is not a delay"
)

type batsimWorkload struct {
	Jobs []struct {
		// Batsim takes numbers and strings alike as names.
		ID, Profile json.RawMessage
		Subtime     *float64
		Walltime    float64
		Res         float64
	}
	Profiles map[string]struct{ Delay *float64 }
}

func (t *Trace) readBatsim(text string) error {
	t.Format = "batsim"
	var workload batsimWorkload
	if err := json.Unmarshal([]byte(text), &workload); err != nil {
		return locateJSON(text, err)
	}
	for i, job := range workload.Jobs {
		profile, found := workload.Profiles[batsimName(job.Profile)]
		switch {
		case !found:
			t.drop(noProfile)
		case profile.Delay == nil:
			t.drop(notADelay) // its runtime depends on a simulated platform
		case job.Subtime == nil:
			t.drop(noSubmit)
		case max(*job.Subtime, *profile.Delay, job.Walltime, math.Abs(job.Res)) >= maxNumber:
			return fmt.Errorf("job %d of the list has a number of 4e9 or more; give times in seconds", i+1)
		default:
			t.add(Task{
				Name:     batsimName(job.ID),
				Submit:   seconds(*job.Subtime),
				Runtime:  seconds(*profile.Delay),
				Estimate: seconds(job.Walltime),
				Cores:    int(math.Ceil(job.Res)),
			})
		}
	}
	return nil
}

func batsimName(raw json.RawMessage) (name string) {
	if json.Unmarshal(raw, &name) != nil {
		return string(raw)
	}
	return name
}

func locateJSON(text string, err error) error {
	line := func(offset int64) int { return 1 + strings.Count(text[:min(int(offset), len(text))], "\n") }
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("line %d: %s cannot be a JSON %s in a Batsim workload; correct it", line(mismatch.Offset), strings.ToLower(mismatch.Field), mismatch.Value)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w; correct the JSON", line(syntax.Offset), err)
	}
	return err
}
