"""Graphs, tensors, scopes and sessions: what every op is built on."""
