// Package course makes exercises from solutions, checks them, bundles them for students and grades them.
//
// The one source of an exercise is its solution, notebooks/solutions/NAME.ipynb. The student's version,
// notebooks/exercises/NAME.ipynb, is generated from it, with the outputs cleared and each solution region replaced.
//
// # Markers
//
// In a code cell, each marker stands on a line of its own:
//
//	func Double(x float64) float64 {
//		// BEGIN SOLUTION
//		return 2 * x
//		// STUB: return 0 // Your code here.
//		// END SOLUTION
//	}
//
// The student gets the text of the STUB lines in place of the region; there may be several, anywhere in it. A region
// without any becomes a panic. In a Markdown cell, the text between <!-- BEGIN SOLUTION --> and
// <!-- END SOLUTION --> becomes "Your answer here."
//
// A check is a code cell with a %test line and at least one Test function. It has no solution region. Every check
// must pass on the solution and fail on the stubs, and every cell must compile with the stubs.
//
// # Grading
//
// A handed-in notebook runs from top to bottom, rebuilt around the original. Only the cells that had a solution
// region, known by their ids, and the cells that the student added, come from the student. So put whatever a check
// relies on, such as a tolerance, in a cell without a region. A student's cell that redefines such a name, or
// TestMain, is left out and reported.
//
// Grading runs the student's code with your permissions. That code can read and change your files, the solutions
// included, and so can forge a result. Grade in a container or a spare account, and read what is handed in.
package course
