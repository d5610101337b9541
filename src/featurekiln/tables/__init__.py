"""Reading files, the data card, column types and splits."""
