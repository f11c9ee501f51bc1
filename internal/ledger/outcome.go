package ledger

// Outcome says what became of a run's planned changes. With it, the entries
// that were written before the first request never need to be written again.
type Outcome struct {
	// Done holds the acknowledged ops, unless All were.
	All  bool  `json:"all,omitempty"`
	Done OpSet `json:"done,omitempty"`
	// Shaky holds the ops with a try that got no answer.
	Shaky OpSet `json:"shaky,omitempty"`
	// Until is the Unix second up to which a try of a Shaky op, or of one that is
	// not done, may still land. It is 0 if every request was answered.
	Until int64 `json:"until,omitempty"`
}

// settle turns a planned entry into what is known after the run.
func (o *Outcome) settle(e *Entry) {
	done := o.All || o.Done.Has(e.Op)
	if o.Until != 0 && (!done || o.Shaky.Has(e.Op)) {
		late := e.Print
		if e.Twice || e.Until != 0 && e.Late != late {
			late = mixed
		}
		e.Late, e.Until = late, max(e.Until, o.Until)
	}
	switch {
	case !done:
		e.State = Doubt
	case e.Until != 0 && e.Late != e.Print:
		e.WasAbsent, e.Unwanted = e.State == Absent, e.State == Absent
		e.State = Doubt
	default:
		e.WasAbsent, e.Unwanted = false, false
	}
	e.Op, e.Twice = 0, false
}

// OpSet is a set of op numbers, a bit each.
type OpSet []byte

// Has reports whether op is in the set.
func (s OpSet) Has(op uint64) bool { return op/8 < uint64(len(s)) && s[op/8]&(1<<(op%8)) != 0 }

// Add puts op in the set.
func (s *OpSet) Add(op uint64) {
	if short := int(op/8) + 1 - len(*s); short > 0 {
		*s = append(*s, make([]byte, short)...)
	}
	(*s)[op/8] |= 1 << (op % 8)
}

// AddAll puts the ops of another set in this one.
func (s *OpSet) AddAll(other OpSet) {
	*s = append(*s, make([]byte, max(len(other)-len(*s), 0))...)
	for i, ops := range other {
		(*s)[i] |= ops
	}
}
