"""Finds the sites whose promotion makes the two sides agree, by building and running trials."""
