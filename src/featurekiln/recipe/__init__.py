"""The fitted chain of steps, and its stored form."""
