"""Finds the first value that differs between the sides, where promotion does not make them agree."""
