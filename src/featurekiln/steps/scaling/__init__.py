"""Steps that fill gaps and rescale numbers, in place."""

__all__: list[str] = []
