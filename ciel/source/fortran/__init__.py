"""Reads Fortran into the same sites as C: `lines` makes statements, `syntax` and `expressions` parse each one, `scopes`
knows the names, and `sites` finds the operations."""
