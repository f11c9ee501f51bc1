package simulation

import "slices"

// A small graph hides a wrong ledger: the engine looks for a few of each label's
// rows, finds the mistake, and reads the graph instead. A wide history has more keys
// than that sample, and many runs that change little, so that the ledger is trusted
// for long and its layers pile up.
const (
	wideEvery = 20
	wideKeys  = 10
)

func generateWide(d, trouble dice, faults []string) *history {
	h := &history{Job: d.job()}
	var all [sourceCount][wideKeys]member
	for source := range all {
		for key := range all[source] {
			r := d.record(0)
			r.Key, r.To, r.Deleted, r.Hidden = key, d.IntN(wideKeys), false, false
			all[source][key] = member{record: r, away: d.chance(20)}
		}
	}
	steps := 6 + d.IntN(3)
	struck, emptied := trouble.IntN(2*steps), trouble.IntN(steps)
	for i := range steps {
		s := step{Wait: d.chance(50), Pick: d.IntN(1 << 16), Workers: 1}
		for source := range all {
			for key := range all[source] {
				m := &all[source][key]
				if m.drift(d); !m.away {
					s.Input[source] = append(s.Input[source], m.record)
				}
			}
		}
		if i == struck && len(faults) > 0 {
			trouble.disturb(&s, faults, s.Input, 0)
		} else if i == emptied && i > 1 && slices.Contains(faults, tagRecreated) {
			s.Graph = tagRecreated
		}
		h.Steps = append(h.Steps, s)
	}
	if kind := pick(trouble, killed, unanswered, unanswered); struck >= steps && slices.Contains(faults, kind) {
		trouble.relapse(h.Steps[trouble.IntN(steps-3):], kind)
	}
	h.endCalmly()
	return h
}

// relapse makes four steps load A, have a write of B go unanswered, load A while that
// is on its way, and load A once more when it has landed.
func (d dice) relapse(steps []step, kind string) {
	const untilDeadline = 1000
	// The first two writes are markers, and so is the one after the first batch.
	steps[1].Faults = []fault{{Kind: kind, At: pick(d, 2, 2, 4, 5), Late: untilDeadline}}
	steps[2].Input, steps[2].Wait = steps[0].Input, false
	steps[3].Input, steps[3].Wait = steps[0].Input, true
}

// A member is a record of a wide history, which some inputs leave out.
type member struct {
	record
	away bool
}

// drift changes a member now and then. What has gone often comes back just as it
// was, which a ledger that still has it takes for no change.
func (m *member) drift(d dice) {
	switch {
	case m.away || m.Deleted:
		if d.chance(35) {
			m.away, m.Deleted = false, false
		}
	case d.chance(8):
		m.away = true
	case d.chance(4):
		m.Deleted = true
	case d.chance(6):
		m.record = d.edit(m.record, 0)
	}
}
