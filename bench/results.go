package main

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"io"
	"math"
	"slices"
	"strings"
	"time"
)

// baseline is the run that ratios are taken against.
const baseline = "nebula-importer, best settings"

type sample struct {
	wall, clientCPU, serverCPU time.Duration
	peakBytes, changes         int64
}

type series struct {
	name    string
	samples []sample
}

func (s *series) median() sample {
	sorted := slices.SortedFunc(slices.Values(s.samples), func(a, b sample) int { return cmp.Compare(a.wall, b.wall) })
	return sorted[len(sorted)/2]
}

// results holds the series in the order they were first run.
type results []*series

func (r results) find(name string) *series {
	if i := slices.IndexFunc(r, func(s *series) bool { return s.name == name }); i >= 0 {
		return r[i]
	}
	return nil
}

func (r *results) add(name string, s sample) {
	if r.find(name) == nil {
		*r = append(*r, &series{name: name})
	}
	r.find(name).samples = append(r.find(name).samples, s)
}

// ratio is how many times faster than the baseline s is, or NaN.
func (r results) ratio(s *series) float64 {
	if r.find(baseline) == nil {
		return math.NaN()
	}
	return r.find(baseline).median().wall.Seconds() / s.median().wall.Seconds()
}

func (r results) print(out io.Writer) {
	var table strings.Builder
	table.WriteString("| Run | Median s | Range s | Ratio | Changes | CPU s, client / server | Peak MiB |\n|---|--:|--:|--:|--:|--:|--:|\n")
	for _, s := range r {
		m := s.median()
		least, most, peak := m.wall, m.wall, m.peakBytes
		for _, sample := range s.samples {
			least, most, peak = min(least, sample.wall), max(most, sample.wall), max(peak, sample.peakBytes)
		}
		ratio := strings.Replace(fmt.Sprintf("%.2fx", r.ratio(s)), "NaNx", "", 1)
		fmt.Fprintf(&table, "| %s | %.2f | %.2f-%.2f | %s | %d | %.1f / %.1f | %d |\n",
			s.name, m.wall.Seconds(), least.Seconds(), most.Seconds(), ratio, m.changes, m.clientCPU.Seconds(), m.serverCPU.Seconds(), peak>>20)
	}
	_, _ = io.WriteString(out, table.String())
}

// chart draws a bar for the median time of each load.
func (r results) chart() []byte {
	const rowHeight, labelWidth, barWidth = 28, 250, 380
	loads := slices.DeleteFunc(slices.Clone(r), func(s *series) bool { return strings.HasPrefix(s.name, "verify") })
	var longest time.Duration
	for _, s := range loads {
		longest = max(longest, s.median().wall)
	}
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">`+"\n", labelWidth+barWidth+130, rowHeight*len(loads)+12)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	for i, s := range loads {
		wall, y, colour := s.median().wall, 8+i*rowHeight, "#2a6fb0"
		if strings.HasPrefix(s.name, "nebula-importer") {
			colour = "#999"
		}
		width := max(1, int(barWidth*wall/longest))
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%d" height="20" fill="%s"/><text x="%d" y="%d">%.2f s (%.1fx)</text>`+"\n",
			labelWidth-8, y+15, html.EscapeString(s.name), labelWidth, y, width, colour, labelWidth+width+6, y+15, wall.Seconds(), r.ratio(s))
	}
	return append(svg.Bytes(), "</svg>\n"...)
}
