package store

// Common words that never meet cost time for each entry that has one of them. So a search
// goes back through stretches of time, and can stop between any two.
const (
	entriesInAStretch = 20_000 // about
	daysInAStretch    = 16
	busyHours         = 8 // in which a day's entries are taken to lie
)

// A stretch is some days, or some hours of a busy day. It names them as terms, since the
// index would read past a bound on ids to find a match.
type stretch struct {
	terms   []string
	from    int64 // its lowest id
	entries int64
}

// stretches cover the ids between two, the latest first.
func (t *tx) stretches(since, before int64) (all []stretch) {
	type day struct{ number, entries int64 }
	days := list(t, func(d *day) args { return args{&d.number, &d.entries} },
		"SELECT day, entries FROM days WHERE day BETWEEN ? AND ? ORDER BY day DESC", since/idsInADay, (before-1)/idsInADay)
	add := func(term string, from, entries int64, mostTerms int) {
		last := len(all) - 1
		if last < 0 || all[last].entries+entries > entriesInAStretch || len(all[last].terms) >= mostTerms {
			all, last = append(all, stretch{}), last+1
		}
		all[last] = stretch{append(all[last].terms, term), from, all[last].entries + entries}
	}
	for _, d := range days {
		start := d.number * idsInADay
		if d.entries <= entriesInAStretch {
			add(dayFacet(start), start, d.entries, daysInAStretch)
			continue
		}
		for hour := start + idsInADay - idsInAnHour; hour >= start; hour -= idsInAnHour {
			if hour < before {
				add(hourFacet(hour), hour, d.entries/busyHours, busyHours)
			}
		}
	}
	return all
}
