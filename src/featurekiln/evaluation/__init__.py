"""Test scores, the audit and experiments."""
