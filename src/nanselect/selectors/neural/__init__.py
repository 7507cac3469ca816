"""NNFS: columns ranked by a network in which a gap is an inactive input neuron."""
