"""Blames code that the sides do not share: calls into header libraries, and the arms of an `#if`."""
