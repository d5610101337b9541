"""Steps that keep some columns and drop the others."""

__all__: list[str] = []
