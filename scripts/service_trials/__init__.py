"""Trials of `sandloop serve` that are too long to be tests."""
