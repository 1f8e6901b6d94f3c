// Package recent remembers the latest identifiers in bounded memory.
package recent

// Size is how many identifiers a Set holds.
const Size = 4096

// A Set forgets its oldest member when it is full. The zero value is empty.
type Set struct {
	members map[string]struct{}
	ring    []string
	oldest  int
}

// Has reports whether id is remembered.
func (s *Set) Has(id string) bool {
	_, ok := s.members[id]
	return ok
}

// Add remembers id and reports whether it was new.
func (s *Set) Add(id string) bool {
	if s.Has(id) {
		return false
	}
	if s.members == nil {
		s.members = map[string]struct{}{}
	}
	s.members[id] = struct{}{}
	if len(s.ring) < Size {
		s.ring = append(s.ring, id)
		return true
	}
	delete(s.members, s.ring[s.oldest])
	s.ring[s.oldest] = id
	s.oldest = (s.oldest + 1) % Size
	return true
}
