package ledger

// Compact merges the top layers while they outweigh half of the one below. That
// keeps the layers few, and a small run from rewriting a large one. The merge
// counts once the ledger is saved, which is needless unless it changed.
func (l *Ledger) Compact(now int64) (changed bool, err error) {
	changed = l.dropVoidLayers()
	from, above := len(l.Layers), int64(0)
	for from > 0 && (above == 0 || l.Layers[from-1].Index.Offset <= 2*above) {
		from--
		above += l.Layers[from].Index.Offset
	}
	merged := l.Layers[from:]
	if len(merged) < 2 {
		return changed, nil
	}

	delta := l.NewDelta()
	out := delta.NewWriter()
	var c Cursor
	for name, label := range l.Labels {
		for bucket := range Buckets {
			for c.open(merged, label, name, bucket); c.Head != nil; c.Next() {
				e := &c.Head.Entry
				if e.Until < now {
					e.Until = 0
				}
				// An Absent entry only hides older ones, or remembers a late request.
				if e.State != Absent || from > 0 || e.Until != 0 {
					out.Add(c.Head.Key, e)
				}
			}
			out.EndRun(name, bucket, 0)
		}
	}
	if err := c.Err(); err != nil {
		return false, err
	}
	all := l.Layers
	l.Layers = all[:from:from]
	if _, err := l.Push(delta); err != nil {
		l.Layers = all
		return false, err
	}
	closeLayers(merged)
	return true, nil
}

func (l *Ledger) dropVoidLayers() (dropped bool) {
	var live, void []*layer
	for _, layer := range l.Layers {
		counts := false
		for name := range layer.runs {
			counts = counts || l.Labels[name] != nil && layer.Number >= l.Labels[name].Since
		}
		if counts {
			live = append(live, layer)
		} else {
			void = append(void, layer)
		}
	}
	closeLayers(void)
	l.Layers = live
	return len(void) > 0
}
