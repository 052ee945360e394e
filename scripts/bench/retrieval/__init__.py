"""Recall and speed of retrieval, beside Chroma."""
