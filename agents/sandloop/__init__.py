"""Sandloop."""
