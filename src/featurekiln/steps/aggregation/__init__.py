"""Steps that summarise other rows: of a group, or of a related table."""

__all__: list[str] = []
