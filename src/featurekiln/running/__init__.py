"""One run of the project: its parameters, its output folder, its progress and its record."""
