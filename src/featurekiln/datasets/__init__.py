"""The catalog's own kinds of dataset."""
