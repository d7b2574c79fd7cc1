package table_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/odelab/odelab/sciml/table"
)

func BenchmarkRead(b *testing.B) {
	for _, c := range []struct {
		name            string
		series, longest int
	}{{"10000", 10_000, 10}, {"100000", 100_000, 10}, {"10000+long", 10_000, 900_010}} {
		b.Run(c.name, func(b *testing.B) {
			text := []byte("id,time,a,b\n")
			random, length := rand.New(rand.NewPCG(1, 2)), c.longest
			for id := range c.series {
				for row := range length {
					text = fmt.Appendf(text, "s%d,%.3f,%.4f,%.4f\n",
						id, float64(row)+random.Float64(), random.NormFloat64(), random.NormFloat64())
				}
				length = 10
			}
			path := filepath.Join(b.TempDir(), "series.csv")
			if err := os.WriteFile(path, text, 0o600); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := table.ReadFile(path, table.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
