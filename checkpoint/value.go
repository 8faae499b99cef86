package checkpoint

import (
	"bytes"
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
)

// maxValue bounds the encoding of a value. Only what is used of it takes room.
const maxValue = 256 << 20

// OpenValue makes an ordinary Go value the state, maps, slices and all. It is
// saved with encoding/gob at each pause, and replaces *value when the program
// is resumed. The pause therefore grows with the value; keep a large state in
// Open's memory instead. A value that takes over 256 MiB stays where it is:
// moves and checkpoints fail, and the program runs on.
//
// Struct fields must be exported, since gob would drop the others in silence.
// Two pointers to one thing become two things, and an empty map or slice comes
// back nil. Do not use the Worker's Bytes.
func OpenValue[T any](value *T) (*Worker, error) {
	t := reflect.TypeFor[T]()
	if err := checkSaved(t, t.String(), map[reflect.Type]bool{}); err != nil {
		return nil, err
	}
	w, err := Open(maxValue)
	if err != nil {
		return nil, err
	}
	if w.Resumed() {
		var saved T // gob leaves out zero fields, so it must decode into zeroes
		if err := gob.NewDecoder(bytes.NewReader(w.state)).Decode(&saved); err != nil {
			return nil, fmt.Errorf("checkpoint: load the saved %v: %w", t, err)
		}
		*value = saved
	}
	w.OnPause(func() error {
		encoded := bytes.NewBuffer(w.state[:0:maxValue]) // in place for as long as it fits
		if err := gob.NewEncoder(encoded).Encode(value); err != nil {
			return fmt.Errorf("save %v: %w", t, err)
		}
		if encoded.Len() > maxValue {
			return fmt.Errorf("%v takes %d bytes, over the limit of 256 MiB; keep the state in checkpoint.Open's memory", t, encoded.Len())
		}
		return nil
	})
	return w, nil
}

// checkSaved refuses a type of which gob would save only a part.
func checkSaved(t reflect.Type, path string, seen map[reflect.Type]bool) error {
	pointer := reflect.PointerTo(t)
	if seen[t] || pointer.Implements(reflect.TypeFor[gob.GobEncoder]()) || pointer.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) {
		return nil
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Map:
		if err := checkSaved(t.Key(), path+"[key]", seen); err != nil {
			return err
		}
		fallthrough
	case reflect.Array, reflect.Slice:
		return checkSaved(t.Elem(), path+"[]", seen)
	case reflect.Pointer:
		return checkSaved(t.Elem(), path, seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() {
				return fmt.Errorf("checkpoint: %s.%s would not be saved; export it, or keep it outside the state", path, field.Name)
			}
			if err := checkSaved(field.Type, path+"."+field.Name, seen); err != nil {
				return err
			}
		}
	case reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return fmt.Errorf("checkpoint: %s is of type %v, which cannot be saved; keep it outside the state", path, t)
	default:
	}
	return nil
}
