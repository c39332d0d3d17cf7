"""Looks for a bug in the program, such as an uninitialised variable, that makes the sides differ."""
