package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

func heading(rounds int) string {
	return fmt.Sprintf("## %s, %s/%s, %s, %d cores\n\n"+
		"Medians of %d interleaved rounds. A ratio is the cost to its left over the first cost in its row.\n",
		runtime.Version(), runtime.GOOS, runtime.GOARCH, cpuModel(), runtime.NumCPU(), rounds)
}

func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	for line := range strings.Lines(string(info)) {
		if key, model, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(model)
		}
	}
	return "unknown CPU"
}

// tables renders the results as Markdown, one table for each title.
func tables(results []result) string {
	var titles []string
	byTitle := map[string][]result{}
	for _, r := range results {
		if byTitle[r.table] == nil {
			titles = append(titles, r.table)
		}
		byTitle[r.table] = append(byTitle[r.table], r)
	}
	var out strings.Builder
	for _, title := range titles {
		fmt.Fprintf(&out, "\n### %s\n\n%s", title, table(byTitle[title]))
	}
	return out.String()
}

func table(results []result) string {
	var names []string
	for _, r := range results {
		for _, s := range r.scores {
			if !slices.Contains(names, s.name) {
				names = append(names, s.name)
			}
		}
	}
	header := []string{"", names[0]}
	for _, name := range names[1:] {
		header = append(header, name, "ratio")
	}
	lines := []string{tableLine(header), "|---" + strings.Repeat("|--:", len(header)-1) + "|\n"}
	for _, r := range results {
		lines = append(lines, tableLine(cells(r, names)))
	}
	return strings.Join(lines, "")
}

func tableLine(cells []string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func cells(r result, names []string) []string {
	cells := []string{r.name}
	for i, name := range names {
		var cost, ratio string
		if at := column(r.scores, name); at >= 0 {
			s := r.scores[at]
			cost, ratio = figure(s.cost), figure(s.cost/r.scores[0].cost)+"×"
			if s.variant != "" {
				cost += " (" + s.variant + ")"
			}
		}
		cells = append(cells, cost)
		if i > 0 {
			cells = append(cells, ratio)
		}
	}
	return cells
}

// figure prints v with no more decimals than a measurement deserves.
func figure(v float64) string {
	switch {
	case v < 10:
		return fmt.Sprintf("%.2f", v)
	case v < 100:
		return fmt.Sprintf("%.1f", v)
	default:
		return thousands(int(v + 0.5))
	}
}

// thousands prints a count with commas.
func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}
