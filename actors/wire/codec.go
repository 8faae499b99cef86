package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"google.golang.org/protobuf/types/known/anypb"
)

// MaxMessageBytes is the limit on a message's JSON.
const MaxMessageBytes = 4 << 20

// protocol begins every message's label.
const protocol = "drover.v1"

// ErrTooLarge is Send's refusal of a message over MaxMessageBytes.
var ErrTooLarge = errors.New("message too large")

// Types maps the name that a message has on the wire to a value of its struct
// type: Types{"report": scheduler.Report{}}. Messages are sent and received as
// values, not pointers.
type Types map[string]any

// codec puts a message into a protobuf Any and takes it out again. The Any's
// label is "PROTOCOL/TYPE/ACTOR" and its value is JSON.
type codec struct {
	inbound  map[string]reflect.Type
	outbound map[reflect.Type]string
}

func newCodec(inbound, outbound Types) (*codec, error) {
	for _, types := range []Types{inbound, outbound} {
		for name, example := range types {
			if strings.Contains(name, "/") || reflect.ValueOf(example).Kind() != reflect.Struct {
				return nil, fmt.Errorf("cannot register %T as %q; a message is a struct, and its name has no slash", example, name)
			}
		}
	}
	c := &codec{inbound: map[string]reflect.Type{}, outbound: map[reflect.Type]string{}}
	for name, example := range inbound {
		c.inbound[name] = reflect.TypeOf(example)
	}
	for name, example := range outbound {
		if other, taken := c.outbound[reflect.TypeOf(example)]; taken {
			return nil, fmt.Errorf("%T is registered as both %q and %q; keep one", example, other, name)
		}
		c.outbound[reflect.TypeOf(example)] = name
	}
	return c, nil
}

func (c *codec) wrap(actorName string, message any) (*anypb.Any, error) {
	name, ok := c.outbound[reflect.TypeOf(message)]
	if !ok {
		return nil, fmt.Errorf("%T is not a registered outbound type", message)
	}
	body, err := json.Marshal(message)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", name, err)
	}
	if len(body) > MaxMessageBytes {
		return nil, fmt.Errorf("%w: %s has %d bytes and the limit is %d", ErrTooLarge, name, len(body), MaxMessageBytes)
	}
	return &anypb.Any{TypeUrl: protocol + "/" + name + "/" + actorName, Value: body}, nil
}

func (c *codec) unwrap(wrapped *anypb.Any) (actorName string, message any, err error) {
	version, rest, _ := strings.Cut(wrapped.GetTypeUrl(), "/")
	name, actorName, _ := strings.Cut(rest, "/")
	if version != protocol {
		return "", nil, fmt.Errorf("the peer speaks %.40q and this process %q; run one release of drover on both", version, protocol)
	}
	kind, ok := c.inbound[name]
	if !ok {
		return "", nil, fmt.Errorf("%.40q is not a registered inbound type", name)
	}
	if len(wrapped.GetValue()) > MaxMessageBytes {
		return "", nil, fmt.Errorf("%w: %s has %d bytes", ErrTooLarge, name, len(wrapped.GetValue()))
	}
	value := reflect.New(kind)
	if err := json.Unmarshal(wrapped.GetValue(), value.Interface()); err != nil {
		return "", nil, fmt.Errorf("decode %s: %w", name, err)
	}
	return actorName, value.Elem().Interface(), nil
}
