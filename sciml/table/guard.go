package table

import (
	"regexp"
	"strings"
)

const monthName = `(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*`

// Each pattern also matches after apostrophes, so that text which had its own gets one more and reads back the same.
var (
	// formulaStart also looks after ; tab and line breaks, where a spreadsheet in another locale starts a new cell.
	formulaStart = regexp.MustCompile(`(^|[;\t\r\n])('*[\p{Zs}"]*[-=+@＝＋－＠])`)
	guardedStart = regexp.MustCompile(`(^|[;\t\r\n])'('*[\p{Zs}"]*[-=+@＝＋－＠])`)
	// convertible is text that a spreadsheet may turn into a number, date, truth value or error.
	convertible = regexp.MustCompile(`(?i)^'*([\s(.,\p{Sc}]*\d[-\d\s.,:/%+()\p{Sc}]*([et][-+\d:.z]+|[ap]m?)?|` +
		`[-\d ./]*` + monthName + `[- ./]*\d[-\d ,./:]*|\d+[- ./]*` + monthName + `|true|false|#.*)$`)
	// wholeNumber is shown and saved by a spreadsheet just as it is written.
	wholeNumber = regexp.MustCompile(`^'*(0|[1-9]\d{0,10})$`)
)

func isConvertible(text string) bool {
	return convertible.MatchString(text) && !wholeNumber.MatchString(text)
}

// guard puts an apostrophe before text that a spreadsheet would run, such as =1+1, or change, such as 007 or MAR1.
func guard(text string) string {
	text = formulaStart.ReplaceAllString(text, "$1'$2")
	if isConvertible(text) {
		return "'" + text
	}
	return text
}

// unguard undoes guard.
func unguard(text string) string {
	if !strings.Contains(text, "'") {
		return text
	}
	if text[0] == '\'' && isConvertible(text) {
		text = text[1:]
	}
	return guardedStart.ReplaceAllString(text, "$1$2")
}
