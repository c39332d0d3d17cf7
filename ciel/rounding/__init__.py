"""How far rounding alone moves a program's output, and where that comes from. docs/rounding.md has the method."""
