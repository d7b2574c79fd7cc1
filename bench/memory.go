package main

import (
	"math"
	"os"
	"regexp"
	"strconv"
)

// peakMB is this process's peak resident memory, on Linux; elsewhere it is 0. The figure from getrusage will not do,
// as a child inherits its parent's.
func peakMB() float64 {
	status, _ := os.ReadFile("/proc/self/status")
	match := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)
	if match == nil {
		return 0
	}
	kB, _ := strconv.ParseFloat(string(match[1]), 64)
	return math.Round(kB / 1024)
}
