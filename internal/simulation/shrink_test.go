package simulation

import "reflect"

// shrink makes h as small as it can be while fails stays true.
func shrink(h *history, fails func(*history) bool) {
	still := func() bool {
		normal := h.Job
		normal.normalize()
		return fails(&history{Job: normal, Steps: h.Steps})
	}
	for simplify(reflect.ValueOf(h).Elem(), still) {
	}
	h.Job.normalize()
}

// simplify tries v's zero value, then v without each of its items, then its parts
// in turn. It keeps each change after which still is true, and reports any.
func simplify(v reflect.Value, still func() bool) (changed bool) {
	if v.IsZero() {
		return false
	}
	try := func(simpler reflect.Value) bool {
		was := reflect.ValueOf(v.Interface())
		if v.Set(simpler); still() {
			changed = true
			return true
		}
		v.Set(was)
		return false
	}
	if try(reflect.Zero(v.Type())) {
		return true
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			changed = simplify(v.Field(i), still) || changed
		}
	case reflect.Slice:
		// Steps share their records' slices, so this one gets a copy of its own.
		v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		for i := v.Len() - 1; i >= 0 && v.Len() > 1; i-- {
			try(reflect.AppendSlice(reflect.AppendSlice(reflect.Zero(v.Type()), v.Slice(0, i)), v.Slice(i+1, v.Len())))
		}
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			changed = simplify(v.Index(i), still) || changed
		}
	case reflect.Int:
		// Dropping a write moves the later ones forward, and the faults must follow.
		for v.Int() > 1 && v.Int() < 32 && try(reflect.ValueOf(int(v.Int()-1))) {
		}
	}
	return changed
}
