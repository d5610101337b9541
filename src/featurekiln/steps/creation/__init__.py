"""Steps that make new columns from a row's own cells."""

__all__: list[str] = []
