"""Reads compiled code: ELF objects, and what their instructions do."""
