"""Finds the sum or reduction whose order, among threads, ranks or atomics, changes the answer.

A wider accumulator only makes such a difference smaller, and ends where a partial sum is stored or sent. So the sums
are made independent of order instead, by the runtime in native/sums.c, and the search asks which of them must be.
"""
