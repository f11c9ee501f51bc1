package simulation

import (
	"math/rand/v2"
	"slices"
)

// keyCount is how many keys each tag has, unless the history is wide.
const keyCount = 3

type dice struct{ *rand.Rand }

func (d dice) chance(percent int) bool { return d.IntN(100) < percent }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// generate makes a seed's history. The job and the inputs do not depend on faults.
func generate(seed uint64, faults []string) *history {
	d, trouble := dice{rand.New(rand.NewPCG(seed, 1))}, dice{rand.New(rand.NewPCG(seed, 2))}
	if seed%wideEvery == 0 {
		return generateWide(d, trouble, faults)
	}
	h := &history{Job: d.job()}
	dirt := pick(d, 0, 0, 4, 12)
	calm := len(faults) == 0 || trouble.chance(15)
	var last input
	for i := range 2 + d.IntN(4) {
		s := d.step(i > 0)
		s.Input = d.input(last, dirt)
		if !s.Again {
			last = s.Input
		}
		if !calm {
			trouble.disturb(&s, faults, last, dirt)
		}
		h.Steps = append(h.Steps, s)
	}
	h.endCalmly()
	return h
}

// endCalmly makes the last run one that must leave the graph right.
func (h *history) endCalmly() {
	final := &h.Steps[len(h.Steps)-1]
	final.Faults, final.Wait, final.Verify = nil, true, true
}

func (d dice) job() jobSpec {
	j := jobSpec{VID: pick(d, "", "", "hash128", "key"), IntIDs: d.chance(25), Partitions: d.IntN(3), Prompt: d.chance(20)}
	mirrors, rare := pick(d, 0, 50, 100), pick(d, 0, 15, 35)
	for i := range j.Sources {
		s := &j.Sources[i]
		*s = sourceSpec{On: d.chance([]int{80, 65, 50, 40}[i]), CSV: d.chance(30), Duplicates: pick(d, "", "first", "last")}
		if i == extras {
			continue
		}
		if d.chance(mirrors) {
			s.Mirror = "true"
		}
		s.Latest, s.Delete, s.Where = d.chance(2*rare), d.chance(35), d.chance(25)
		s.When, s.Max, s.Min, s.Add = d.chance(rare/2), d.chance(rare), d.chance(rare/2), d.chance(rare)
		if d.chance(rare) {
			s.Write = pick(d, "replace", "create")
		}
		switch i {
		case docs:
			s.Dangling = pick(d, "", "stub", "allow")
			s.Links, s.By = d.chance(55), d.chance(20)
			s.Children, s.ByContent, s.Nested, s.ChildLinks = d.chance(55), d.chance(50), d.chance(35), d.chance(25)
			s.Users, s.Teams, s.Public = d.chance(50), d.chance(15), d.chance(35)
		case knows:
			s.Dangling, s.ToDoc, s.Ranked = pick(d, "", "stub", "allow"), d.chance(50), d.chance(30)
			if d.chance(25) {
				s.Mirror = "from"
			}
		}
	}
	j.normalize()
	return j
}

func (d dice) step(later bool) step {
	s := step{
		Wait: d.chance(35), Pick: d.IntN(1 << 16), Again: later && d.chance(20),
		Guard: pick(d, "", "", "", "", "", "", guardDeletes, guardRejects), OtherFolder: d.chance(12), Full: d.chance(3),
		Workers: pick(d, 1, 1, 0, 4), BatchRows: pick(d, 0, 0, 1, 2), MemoryBytes: pick(d, 0, 0, 0, 1<<20, 256), Verify: d.chance(20),
	}
	if later && d.chance(30) {
		s.State = pick(d, stateLost, stateLost, stateOneLost, stateCut, stateFlipped)
	}
	return s
}

var allFaults = []string{transient, unanswered, fatal, outage, killed, lostTail, overlap, brokenRead, spaceCleared, spaceDropped, tagRecreated}

func (d dice) disturb(s *step, kinds []string, current input, dirt int) {
	for range pick(d, 0, 1, 1, 1, 2) {
		f := fault{Kind: pick(d, kinds...), At: d.IntN(pick(d, 8, 14, 24)), Lands: d.IntN(8)}
		switch f.Kind {
		case spaceCleared, spaceDropped, tagRecreated:
			if d.chance(40) {
				s.Graph = f.Kind
			}
			continue
		case unanswered, killed:
			f.Late = pick(d, 0, 1+d.IntN(10), 1+d.IntN(100), 1000)
		case overlap:
			f.Input = d.input(current, dirt)
		}
		s.Faults = append(s.Faults, f)
	}
}

// input edits the last one, so that some records stay as they were. dirt is the
// percentage of bad records.
func (d dice) input(last input, dirt int) (next input) {
	for i := range next {
		if last[i] != nil && d.chance(25) {
			next[i] = slices.Clone(last[i])
			continue
		}
		for _, r := range last[i] {
			switch {
			case d.chance(30):
			case d.chance(45):
				next[i] = append(next[i], d.edit(r, dirt))
			default:
				next[i] = append(next[i], r)
			}
		}
		for range d.IntN(max(2, 5-len(next[i]))) {
			r := d.record(dirt)
			if len(next[i]) > 0 && d.chance(10) {
				r = pick(d, next[i]...)
			}
			next[i] = slices.Insert(next[i], d.IntN(len(next[i])+1), r)
		}
	}
	return next
}

func (d dice) record(dirt int) record {
	r := record{
		Key: d.IntN(keyCount), To: d.IntN(keyCount), Rank: d.IntN(2), Version: d.IntN(4), Value: d.IntN(3), Amount: d.IntN(9),
		Links: d.subset(), Users: d.subset(), Teams: d.subset(), Public: d.chance(50), Deleted: d.chance(20), Hidden: d.chance(20),
		BadValue: d.chance(dirt), BadAccess: d.chance(dirt / 2), Keyless: d.chance(dirt / 2), Malformed: d.chance(dirt / 3),
	}
	for range d.IntN(3) {
		r.Parts = append(r.Parts, part{Body: d.IntN(3), Notes: d.subset(), Links: d.subset()})
	}
	return r
}

// edit returns another version of r.
func (d dice) edit(r record, dirt int) record {
	other := d.record(dirt)
	other.Key, other.To, other.Rank, other.Version = r.Key, r.To, r.Rank, max(0, r.Version+pick(d, -1, 0, 1, 1))
	if d.chance(50) {
		other.Value, other.Amount = r.Value, r.Amount
	}
	if d.chance(50) {
		other.Links, other.Parts = r.Links, r.Parts
	}
	return other
}

func (d dice) subset() (keys []int) {
	for key := range keyCount {
		if d.chance(35) {
			keys = append(keys, key)
		}
	}
	return keys
}
