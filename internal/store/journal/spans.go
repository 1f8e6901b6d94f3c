package journal

import "slices"

// spans are runs of line numbers, each from its first to its last, in order.
type spans [][2]int64

func (s spans) with(line int64) spans {
	if last := len(s) - 1; last >= 0 && s[last][1] == line-1 {
		s[last][1] = line
		return s
	}
	return append(s, [2]int64{line, line})
}

func (s spans) has(line int64) bool {
	i, _ := slices.BinarySearchFunc(s, line, func(span [2]int64, line int64) int { return int(span[1] - line) })
	return i < len(s) && s[i][0] <= line
}

func (s spans) count() (lines int64) {
	for _, span := range s {
		lines += span[1] - span[0] + 1
	}
	return lines
}
