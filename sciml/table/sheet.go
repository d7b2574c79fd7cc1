package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A sheet is a file's header and data cells as trimmed text. It has no pointer per cell, which keeps the garbage
// collector idle.
type sheet struct {
	header
	names   []string
	text    string   // all cells, row after row
	bounds  []uint32 // cell i is text[bounds[i]:bounds[i+1]]
	lines   []int32  // of each row
	skipped []int    // lines that hold text but no data
}

func (s *sheet) rows() int { return len(s.lines) }

func (s *sheet) cell(row, column int) string {
	i := row*len(s.names) + column
	return s.text[s.bounds[i]:s.bounds[i+1]]
}

// headerRow stands for the header in errorAt.
const headerRow = -1

func (s *sheet) errorAt(row, column int, kind error, format string, args ...any) error {
	e := &Error{Line: s.line, Err: wrap(kind, format, args...)}
	if row != headerRow {
		e.Line = int(s.lines[row])
	}
	if column != absent {
		e.Column, e.Name = column+1, s.names[column]
	}
	return e
}

var errTooManyBytes = wrap(ErrTooLarge, "the file is over the limit of %d MiB", MaxBytes>>20)

// readText returns r's text, with \n ending each line. The size is a hint.
func readText(r io.Reader, size int) ([]byte, error) {
	buffer := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	if _, err := buffer.ReadFrom(io.LimitReader(decoded, MaxBytes+1)); err != nil {
		return nil, err
	}
	text := buffer.Bytes()
	if len(text) > MaxBytes {
		return nil, errTooManyBytes
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return text, nil
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t' // it would swallow a tab file's empty cells
	return reader
}

// trimCells trims each cell and returns how many there are up to the last that is not empty.
func trimCells(record []string) (filled int) {
	for i, cell := range record {
		if record[i] = strings.TrimSpace(cell); record[i] != "" {
			filled = i + 1
		}
	}
	return filled
}

func newSheet(text []byte, timeName string) (*sheet, error) {
	h, err := findHeader(text, timeName)
	if err != nil {
		return nil, err
	}
	s := &sheet{header: h, skipped: h.above}
	if len(h.cells) > MaxColumns {
		return nil, s.errorAt(headerRow, absent, ErrTooLarge, "%d columns are over the limit of %d",
			len(h.cells), MaxColumns)
	}
	for column, cell := range h.cells {
		if cell == "" {
			cell = fmt.Sprintf("column %d", column+1)
		}
		s.names = append(s.names, cleanLabel(cell))
	}
	if err := s.readRows(text[h.end:], bytes.Count(text[:h.end], []byte("\n"))); err != nil {
		return nil, err
	}
	if s.rows() == 0 {
		return nil, s.errorAt(headerRow, absent, ErrFormat, "there are no rows of data below the header")
	}
	return s, nil
}

func (s *sheet) readRows(body []byte, linesAbove int) error {
	width, named := len(s.cells), trimCells(s.cells)
	rows := min(bytes.Count(body, []byte("\n"))+1, len(body)/named+1, MaxCells/width)
	s.bounds, s.lines = make([]uint32, 1, min(rows*width, len(body))+1), make([]int32, 0, rows)
	var text strings.Builder
	text.Grow(len(body))

	reader := newCSVReader(body, s.separator)
	reader.ReuseRecord = true
	for {
		record, err := reader.Read()
		if err == io.EOF {
			s.text = text.String()
			return nil
		}
		if err != nil {
			if fault, ok := errors.AsType[*csv.ParseError](err); ok {
				err = &Error{Line: linesAbove + fault.StartLine, Err: fmt.Errorf("%w: %w", ErrFormat, fault.Err)}
			}
			return err
		}
		line, _ := reader.FieldPos(0)
		line += linesAbove
		filled := trimCells(record)
		switch {
		case filled == 0:
			continue
		case slices.Equal(record, s.cells), s.rows() == 0 && len(record) >= named && isUnits(record):
			s.skipped = append(s.skipped, line)
			continue
		case len(record) < named || filled > width:
			return &Error{Line: line, Err: s.widthError(record)}
		case (s.rows()+1)*width > MaxCells:
			return &Error{Line: line, Err: wrap(ErrTooLarge, "the file is over the limit of %d cells", MaxCells)}
		}
		for column := range width {
			if column < filled {
				text.WriteString(record[column])
			}
			s.bounds = append(s.bounds, uint32(text.Len()))
		}
		s.lines = append(s.lines, int32(line))
	}
}

// isUnits reports whether a row below the header only describes the columns.
func isUnits(record []string) bool {
	return !slices.ContainsFunc(record, func(cell string) bool {
		return cell != "" && isDigit(cell[0]) || isData(cell)
	})
}

func (s *sheet) widthError(record []string) error {
	hint := "remove the line if it is a note, or fill it up with empty cells"
	if len(record) > len(s.cells) {
		hint = fmt.Sprintf("a cell that holds %q must be in quotes", s.separator)
	}
	return wrap(ErrFormat, "the row that starts with %s has %d cells, but the header on line %d has %d; %s",
		quote(record[0]), len(record), s.line, len(s.cells), hint)
}
