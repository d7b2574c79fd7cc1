// Package table reads time series from CSV files as people really save them, and writes results as CSV.
//
// [Read] takes a wide table (a column for each variable) or a long one (a row for each measurement). It finds the
// separator, the header, the decimal mark, the date format and the id and time columns. Where a file can be read in
// two ways it does not guess: the [Error] gives the line, the column and the option that settles it. Messages name
// options by their command-line flags, which [Options] lists.
//
// The [Layout] that Read arrives at is saved with a model and passed as [Options.Like], so that later files give the
// same variables in the same order. Its [Clock] converts between a user's times and float64.
package table
