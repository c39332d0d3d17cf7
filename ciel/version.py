"""The release, which the package and its reports both give."""

__version__ = "0.1.0"
