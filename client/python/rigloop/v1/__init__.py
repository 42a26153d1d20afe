"""The messages of the wire, generated when the package is built."""
