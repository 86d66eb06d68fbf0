"""Differentiation of graphs. The gradient of each op stands beside that op."""
