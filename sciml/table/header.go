package table

import (
	"bytes"
	"math"
	"slices"
)

// The header is sought in this much of a file.
const (
	sampleRows  = 100
	sampleBytes = 1 << 20
)

// A header is the row of column names, under one choice of separator.
type header struct {
	separator rune
	cells     []string
	line      int
	end       int   // the offset of the first byte after it
	above     []int // the lines of a title
	support   int   // how many of the sampled rows below it are at least as wide
}

// findHeader takes the separator that gives most rows the header's width. Commas come last because, in a file that
// two separators fit, they are decimal marks.
func findHeader(text []byte, timeName string) (header, error) {
	sample := text[:min(len(text), sampleBytes)]
	if len(bytes.TrimSpace(text)) == 0 {
		return header{}, wrap(ErrFormat, "the file is empty")
	}
	if firstLine, _, _ := bytes.Cut(sample, []byte("\n")); bytes.IndexByte(firstLine, 0) >= 0 {
		return header{}, wrap(ErrFormat, "the file is not plain text; save or export it as CSV UTF-8")
	}
	var best header
	for _, separator := range "\t;|," {
		h := headerWith(sample, separator, timeName)
		if h.cells != nil && (best.cells == nil || h.support > best.support) {
			best = h
		}
	}
	switch {
	case best.cells == nil:
		return best, wrap(ErrFormat, "there is no header: a row must name the columns, such as id,time,value, "+
			"with commas, semicolons or tabs between them")
	case best.end == len(sample) && len(text) > len(sample):
		return best, wrap(ErrTooLarge, "the header does not end in the first %d MiB", sampleBytes>>20)
	}
	return best, nil
}

// headerWith picks the first of the rows that look most like a header.
func headerWith(sample []byte, separator rune, timeName string) header {
	reader := newCSVReader(sample, separator)
	reader.LazyQuotes = true // a title is free text
	var (
		best     header
		bestRank int
		lines    []int
	)
	for range sampleRows {
		record, err := reader.Read()
		if err != nil {
			break
		}
		filled := trimCells(record)
		if filled == 0 {
			continue
		}
		line, _ := reader.FieldPos(0)
		if rank := headerRank(record[:filled], timeName); rank > bestRank {
			bestRank = rank
			best = header{separator: separator, cells: record, line: line, end: int(reader.InputOffset()), above: lines}
		} else if best.cells != nil && len(record) >= trimCells(best.cells) {
			// R's write.table gives row names no header cell. Between commas, the extra cell may be a fraction.
			if best.support == 0 && filled == len(best.cells)+1 && separator != ',' {
				best.cells = slices.Insert(best.cells, 0, "")
			}
			best.support++
			// Once data follows a sure header, a later one must not turn that data into a title.
			if bestRank > MaxColumns && slices.ContainsFunc(record, isNumber) {
				bestRank = math.MaxInt
			}
		}
		lines = append(lines, line)
	}
	best.above = slices.Clip(best.above)
	return best
}

// headerRank counts a row's words: a header has more than a title or a row of data. A row of words alone that names
// the time column outranks the rest.
func headerRank(record []string, timeName string) int {
	words, data, namesTime := 0, 0, false
	for _, cell := range record[:min(len(record), MaxColumns)] {
		switch {
		case isMissing(cell):
		case isData(cell):
			data++
		default:
			words++
			namesTime = namesTime || isTimeName(cell) || fold(cell) == fold(timeName)
		}
	}
	switch {
	case words+data < 2:
		return 0
	case namesTime && data == 0:
		return MaxColumns + words
	}
	return words
}

func isData(cell string) bool { return isNumber(cell) || isDate(cell) }
