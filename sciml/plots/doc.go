// Package plots draws small PNG figures from plain slices, on gonum/plot.
//
// Start a [Figure] with [New], add marks to it, and save it or show it in a notebook. [Grid] sets figures side by
// side, and [Images] lays out grey frames.
//
// Marks with the same label share one colour and one legend entry, so a mean, its band and its sample paths read as
// one thing. An empty label stays out of the legend. Colours come in turn from the Okabe-Ito palette, which readers
// with colour blindness can tell apart; pass a [Color] to choose one. The legend stands below the axes, where it
// covers nothing.
//
// A point with a NaN or an infinity, or one that a log axis cannot show, is a gap. A nil x means 0, 1, 2 and so on.
// Mistakes, such as slices of different lengths, are reported by PNG and Save.
package plots
