"""Builds and runs the sides of a job as they are, and learns how to compare their runs."""
