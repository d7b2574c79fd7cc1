// Package figures draws what the odelab command writes, so that the libraries need not import plotting.
package figures
