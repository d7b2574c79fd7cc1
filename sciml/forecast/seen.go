package forecast

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"sort"

	"github.com/odelab/odelab/sciml/series"
)

const hashBytes, maxHashes = 4, 20_000

// seen recognises the rows that a model was fitted on, so that a score on them is not taken for a fair one.
type seen struct {
	// Hashes are the rows' hashes, ascending and big-endian. Of many rows only the lowest are kept, up to Limit:
	// a random sample that the same rows fall into in any file.
	Hashes []byte `json:"hashes"`
	Limit  uint32 `json:"limit"`
}

// rowHashes hashes each row of an unscaled series with its id and time.
func rowHashes(s series.Series) []uint32 {
	hashes, text := make([]uint32, s.Len()), []byte(s.ID)
	for row, values := range s.Values {
		text = binary.BigEndian.AppendUint64(text[:len(s.ID)], math.Float64bits(s.Times[row]))
		for _, x := range values {
			if !isObserved(x) {
				x = math.Inf(1) // NaN has many bit patterns.
			}
			text = binary.BigEndian.AppendUint64(text, math.Float64bits(x))
		}
		hashes[row] = crc32.ChecksumIEEE(text)
	}
	return hashes
}

func seenOf(set []series.Series) seen {
	var hashes []uint32
	for _, s := range set {
		hashes = append(hashes, rowHashes(s)...)
	}
	slices.Sort(hashes)
	record := seen{Limit: math.MaxUint32}
	if len(hashes) > maxHashes {
		hashes, record.Limit = hashes[:maxHashes], hashes[maxHashes-1]
	}
	for _, hash := range hashes {
		record.Hashes = binary.BigEndian.AppendUint32(record.Hashes, hash)
	}
	return record
}

func (s seen) has(hash uint32) bool {
	at := func(i int) uint32 { return binary.BigEndian.Uint32(s.Hashes[i*hashBytes:]) }
	count := len(s.Hashes) / hashBytes
	i := sort.Search(count, func(i int) bool { return at(i) >= hash })
	return i < count && at(i) == hash
}

// leading returns how many rows at the start of each series are known to have been fitted on. A first row alone does
// not count, since unrelated series often start alike.
func (s seen) leading(set []series.Series) []int {
	counts := make([]int, len(set))
	for i := range set {
		hashes := rowHashes(set[i])
		for counts[i] < len(hashes) && s.has(hashes[counts[i]]) {
			counts[i]++
		}
		if counts[i] == 1 || s.Limit < math.MaxUint32 {
			counts[i] = 0
		}
	}
	return counts
}

// share estimates what part of the rows, from each series' given one on, was fitted on.
func (s seen) share(set []series.Series, from []int) float64 {
	var sampled, found float64
	for i := range set {
		for _, hash := range rowHashes(set[i])[max(1, from[i]):] {
			if hash <= s.Limit {
				sampled++
			}
			if s.has(hash) {
				found++
			}
		}
	}
	return found / max(1, sampled)
}
