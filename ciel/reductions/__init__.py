"""Finds the sum or reduction whose order, among threads, ranks or atomics, changes the answer."""
