package worker

import (
	"fmt"
	"iter"
)

// A Digest is a worker's result.
type Digest uint64

func (d Digest) String() string { return fmt.Sprintf("%016x", uint64(d)) }

const (
	golden = 0x9E3779B97F4A7C15
	// multiplier is odd, so a step is a bijection of each word: a word that is
	// wrong once stays wrong.
	multiplier = 0xD1342543DE82EF95
)

// mix is the bijective finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xBF58476D1CE4E5B9
	x = (x ^ x>>27) * 0x94D049BB133111EB
	return x ^ x>>31
}

// initial returns the first value of word i.
func (p plan) initial(i int) uint64 { return mix(p.seed + uint64(i>>p.repeat)*golden) }

// addend returns what step n adds to the words that it has multiplied.
func (p plan) addend(n uint64) uint64 { return mix(^p.seed + n*golden) }

// term returns what word i contributes to the digest.
func term(i int, word uint64) uint64 { return mix(word ^ uint64(i)*golden) }

// bounds returns the words of window k. The header is not theirs.
func (p plan) bounds(k int) (from, to int) {
	return max(k*p.window, headerWords), min((k+1)*p.window, p.hot)
}

// spans yields the ranges of the state that a range of the hot set stands for.
func (p plan) spans(from, to int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		if p.touch == pageWords && p.stride == 1 {
			yield(from, to)
			return
		}
		for ; from < to; from = (from/pageWords + 1) * pageWords {
			n := from / pageWords
			shift := n * (p.stride - 1) * pageWords
			if !yield(from+shift, min(from+p.touch, (n+1)*pageWords, to)+shift) {
				return
			}
		}
	}
}

func (p plan) fill(words []uint64, from, to int) {
	for i := range words[from:to] {
		words[from+i] = p.initial(from + i)
	}
}

func (p plan) step(words []uint64, n uint64) {
	addend := p.addend(n)
	for from, to := range p.spans(p.bounds(int(n % uint64(p.windows)))) {
		span := words[from:to]
		for i, word := range span {
			span[i] = word*multiplier + addend
		}
	}
}

func sum(words []uint64, from, to int) (total Digest) {
	for i, word := range words[from:to] {
		total += Digest(term(from+i, word))
	}
	return total
}

// expected computes the digest without building the state. All steps on a window
// compose into one multiplication and addition, so the cost is that of the steps
// plus that of the words, not their product.
func (p plan) expected(steps uint64) (total Digest) {
	for k := range p.windows {
		factor, addend := uint64(1), uint64(0)
		for n := uint64(k); n < steps; n += uint64(p.windows) {
			factor, addend = factor*multiplier, addend*multiplier+p.addend(n)
		}
		for from, to := range p.spans(p.bounds(k)) {
			for i := from; i < to; i++ {
				total += Digest(term(i, p.initial(i)*factor+addend) - term(i, p.initial(i)))
			}
		}
	}
	for i := headerWords; i < p.words; i++ {
		total += Digest(term(i, p.initial(i)))
	}
	return total
}
