// Package optional reckons with values that may not have been reported, which are nil.
package optional

import "cmp"

// Value is what p points to, or else the zero value.
func Value[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// Sum is nil if a part of it is.
func Sum[N int64 | float64](a, b *N) *N {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}

// SumReported is nil only if both parts are.
func SumReported[N int64 | float64](a, b *N) *N { return cmp.Or(Sum(a, b), a, b) }
