package table

import (
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Clock converts between a file's times and float64. The zero value is for plain numbers, Unix timestamps included.
type Clock struct {
	// Dates is set if the file has dates. Times are then Unix seconds; dates without a time zone count as UTC.
	Dates bool `json:"dates,omitempty"`
	// Order is that of the file's dates, if they needed one.
	Order DateOrder `json:"order,omitempty"`
	// Zoned is set if the dates give time zones. Offset, in seconds east of UTC, is then that of the latest one.
	// It applies to the dates that the clock formats, and to those that it parses if they give none.
	Zoned  bool `json:"zoned,omitempty"`
	Offset int  `json:"offset,omitempty"`
}

// Parse reads one time: a number, or a date if the clock has dates.
func (c Clock) Parse(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if !c.Dates {
		return parsePlainNumber(text)
	}
	order, _, err := findDateOrder(1, func(int) string { return text }, c.Order)
	if err != nil {
		return 0, wrap(ErrAmbiguous, "%s could be day first or month first; %s", quote(text), dateAdvice)
	}
	parser := dateParser{order: order}
	t, ok := parser.parse(text)
	if !ok {
		return 0, wrap(ErrValue, "%s is not a date, and the file's times are dates; %s", quote(text), dateAdvice)
	}
	if parser.zoned() {
		return unixSeconds(t), nil
	}
	return unixSeconds(t) - float64(c.Offset), nil
}

func parsePlainNumber(text string) (float64, error) {
	x, ok := parseNumber(text, DecimalPoint)
	if !ok {
		return 0, wrap(ErrValue, "%s is not a number, and the file's times are numbers", quote(text))
	}
	return x, nil
}

var (
	spanPart    = regexp.MustCompile(`^(\d+\.?\d*|\.\d+) ?(ms|min|[smhdw]) ?`)
	unitSeconds = map[string]float64{"ms": 1e-3, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
)

// parseSpan reads a length of time: a number, or a duration such as 1d12h if the clock has dates.
func (c Clock) parseSpan(text string) (float64, error) {
	text = strings.TrimSpace(text)
	if !c.Dates || text == "0" {
		return parsePlainNumber(text)
	}
	rest, negative := strings.CutPrefix(text, "-")
	seconds := 0.0
	for more := true; more; more = rest != "" {
		part := spanPart.FindStringSubmatch(rest)
		if part == nil {
			return 0, wrap(ErrValue, "%s is not a duration, and the file's times are dates; "+
				"give a unit (ms, s, min, h, d or w), as in 90min or 1d12h", quote(text))
		}
		count, err := strconv.ParseFloat(part[1], 64)
		if seconds += count * unitSeconds[part[2]]; err != nil || math.IsInf(seconds, 0) {
			return 0, wrap(ErrTooLarge, "the duration %s", quote(text))
		}
		rest = rest[len(part[0]):]
	}
	if negative {
		return -seconds, nil
	}
	return seconds, nil
}

// ParseTimes reads times and START:STOP:STEP ranges with commas between them, such as "0,0.5,2" or
// "2024-01-01:2024-02-01:7d". A range includes STOP if a step lands on it. The result is sorted, without repeats.
func (c Clock) ParseTimes(text string) ([]float64, error) { return c.parseList(text, c.Parse) }

// ParseSpans is like [Clock.ParseTimes] for lengths of time, such as "1,2,5" or, with dates, "12h,1d:7d:1d".
func (c Clock) ParseSpans(text string) ([]float64, error) { return c.parseList(text, c.parseSpan) }

func (c Clock) parseList(text string, parse func(string) (float64, error)) ([]float64, error) {
	var times []float64
	for item := range strings.SplitSeq(text, ",") {
		t, err := parse(item)
		more := []float64{t}
		if err != nil && strings.Contains(item, ":") {
			more, err = c.parseRange(item, parse)
		}
		if err != nil {
			return nil, err
		}
		if times = append(times, more...); len(times) > MaxTimes {
			return nil, errTooManyTimes
		}
	}
	slices.Sort(times)
	return slices.Compact(times), nil
}

var errTooManyTimes = wrap(ErrTooLarge, "that is over the limit of %d times", MaxTimes)

func (c Clock) parseRange(text string, parse func(string) (float64, error)) ([]float64, error) {
	last := strings.LastIndexByte(text, ':')
	fault := wrap(ErrValue, "%s is neither a time nor START:STOP:STEP", quote(text))
	for i := range last { // dates have colons of their own, so try each
		if text[i] != ':' {
			continue
		}
		start, err := parse(text[:i])
		if err != nil {
			if strings.Count(text, ":") == 2 {
				fault = err
			}
			continue
		}
		stop, err := parse(text[i+1 : last])
		if err != nil {
			fault = err
			continue
		}
		step, err := c.parseSpan(text[last+1:])
		if err != nil {
			return nil, err
		}
		if step == 0 || step > 0 && stop < start || step < 0 && stop > start {
			return nil, wrap(ErrValue, "the steps of %s never reach STOP; the form is START:STOP:STEP", quote(text))
		}
		return steps(decimalOf(start), decimalOf(stop), decimalOf(step))
	}
	return nil, fault
}

// steps counts in exact decimals, so that 0:0.3:0.1 ends on the float64 that a file's 0.3 is read as.
func steps(start, stop, step *big.Rat) ([]float64, error) {
	span := new(big.Rat).Sub(stop, start)
	count, _ := span.Quo(span, step).Float64()
	if count >= MaxTimes {
		return nil, errTooManyTimes
	}
	times := make([]float64, int(count)+1)
	for i := range times {
		times[i], _ = start.Float64()
		start.Add(start, step)
	}
	return times, nil
}

func decimalOf(x float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(x, 'g', -1, 64))
	return r
}

// Format writes a time so that [Clock.Parse] reads it back: a number, or an ISO 8601 date to the microsecond.
func (c Clock) Format(t float64) string { return c.format(t, c.isWholeDay(t)) }

func (c Clock) isWholeDay(t float64) bool { return c.Dates && !c.Zoned && math.Mod(t, 86400) == 0 }

func (c Clock) format(t float64, dateOnly bool) string {
	switch {
	case !c.Dates:
		return formatNumber(t)
	case dateOnly:
		return c.Time(t).Format(time.DateOnly)
	case c.Zoned:
		return c.Time(t).Format(time.RFC3339Nano)
	}
	return c.Time(t).Format("2006-01-02T15:04:05.999999")
}

// Time returns the date that t stands for on a clock with dates.
func (c Clock) Time(t float64) time.Time {
	return time.UnixMicro(int64(math.Round(t * 1e6))).In(time.FixedZone("", c.Offset))
}

// FormatSpan writes a length of time to three digits: a number, or with dates a duration such as 1.5d.
func (c Clock) FormatSpan(span float64) string {
	unit := ""
	if c.Dates {
		unit = "s"
		for _, larger := range []string{"min", "h", "d"} {
			if math.Abs(span) >= unitSeconds[larger] {
				unit = larger
			}
		}
		span /= unitSeconds[unit]
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(span, 'g', 3, 64), 64) // It was just formatted.
	return formatNumber(rounded) + unit
}

// AddSpan adds in decimals, so that 0.2 after 0.1 is written as 0.3.
func AddSpan(t, span float64) float64 {
	sum := t + span
	if sum == math.Trunc(sum) || math.IsNaN(sum) {
		return sum
	}
	exact := decimalOf(t)
	sum, _ = exact.Add(exact, decimalOf(span)).Float64()
	return sum
}
