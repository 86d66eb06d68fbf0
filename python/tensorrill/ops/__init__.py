"""The functions that add ops to a graph, one file per family."""
