"""Proposes candidate features, screens them and ranks them."""
