package checkpoint

import (
	"fmt"
	"reflect"
	"unsafe"
)

// OpenAs opens a state that is one value of type T, which must be free of
// pointers. Fixed arrays are the way to hold bulk data in it.
func OpenAs[T any]() (*Worker, *T, error) {
	t := reflect.TypeFor[T]()
	if err := checkFlat(t, t.String()); err != nil {
		return nil, nil, err
	}
	w, err := Open(int(t.Size()))
	if err != nil {
		return nil, nil, err
	}
	return w, (*T)(unsafe.Pointer(&w.state[0])), nil
}

// View returns a part of the state as values of type T, as many as fit. It
// refuses a type that holds pointers, and so strings, slices, maps and
// interfaces, since what they point to would not move.
func View[T any](state []byte) ([]T, error) {
	t, start := reflect.TypeFor[T](), unsafe.Pointer(unsafe.SliceData(state))
	if err := checkFlat(t, t.String()); err != nil {
		return nil, err
	}
	if t.Size() == 0 || uintptr(len(state)) < t.Size() {
		return nil, fmt.Errorf("checkpoint: cannot view %d bytes as %v, which takes %d", len(state), t, t.Size())
	}
	if uintptr(start)%uintptr(t.Align()) != 0 {
		return nil, fmt.Errorf("checkpoint: a view of %v must start at a multiple of %d bytes", t, t.Align())
	}
	return unsafe.Slice((*T)(start), uintptr(len(state))/t.Size()), nil
}

// checkFlat refuses a type with pointers, naming the path to the first.
func checkFlat(t reflect.Type, path string) error {
	switch t.Kind() {
	case reflect.Array:
		return checkFlat(t.Elem(), path+"[]")
	case reflect.Struct:
		for field := range t.Fields() {
			if err := checkFlat(field.Type, path+"."+field.Name); err != nil {
				return err
			}
		}
	case reflect.Pointer, reflect.UnsafePointer, reflect.String, reflect.Slice, reflect.Map,
		reflect.Interface, reflect.Func, reflect.Chan:
		return fmt.Errorf("checkpoint: %s is of type %v, which holds a pointer; use numbers and arrays, or OpenValue", path, t)
	default:
	}
	return nil
}
