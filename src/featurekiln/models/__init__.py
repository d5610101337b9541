"""Learners, metrics and importance."""
