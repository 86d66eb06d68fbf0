"""Objects that own their variables."""
