"""Changing GraphDef messages."""
