// Package datasets generates the synthetic series of the lessons and experiments, and loads the public data sets.
//
// The generators, [Spirals], [Sinusoids], [PredatorPrey], [BouncingBalls], [RotatingDigits] and [Doses], are functions
// of a seed, and put the true factors of each series in its Labels. Use different seeds for training and testing.
//
// The loaders [LoadPhysioNet], [LoadMocap] and [LoadMNIST] read the folder that [Dir] names, and never the network.
// [Download] fills that folder.
package datasets
