package batch

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Shard is one part of a suite's runs. The zero value is all of them.
type Shard struct {
	Index int `json:"index"` // from 1
	Count int `json:"count"`
}

func (s *Shard) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Type makes a Shard a flag's value.
func (*Shard) Type() string { return "string" }

// Set reads I/N.
func (s *Shard) Set(value string) error {
	index, count, _ := strings.Cut(value, "/")
	s.Index, _ = strconv.Atoi(index) // what is no number is 0
	s.Count, _ = strconv.Atoi(count)
	if s.Index < 1 || s.Index > s.Count {
		return errors.New("want I/N with I from 1 to N, such as 1/4")
	}
	return nil
}

// has goes by the key alone, so that editing a suite moves no run to another shard.
func (s *Shard) has(key Key) bool {
	if s.Count == 0 {
		return true
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%d", key.Task, key.Variant, key.Repeat))
	return binary.BigEndian.Uint64(sum[:])%uint64(s.Count) == uint64(s.Index-1)
}

// CheckShards says which shard is missing from folders that are read together.
func CheckShards(dirs ...string) error {
	var shards []Shard
	there := map[Shard]bool{}
	for _, dir := range dirs {
		if label, err := readLabel(dir); err == nil { // results.jsonl may have been copied alone
			shards, there[label.Shard] = append(shards, label.Shard), true
		}
	}
	for _, shard := range shards {
		for i := range shard.Count {
			if sibling := (Shard{i + 1, shard.Count}); !there[sibling] {
				return fmt.Errorf("shard %s is not among the folders, so its runs are not counted", &sibling)
			}
		}
	}
	return nil
}
