"""A package, so that the browser closes when these tests end: its event loop would get in the way of others."""
