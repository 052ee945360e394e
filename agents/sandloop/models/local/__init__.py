"""`--model local`: a Hugging Face model on an Ollama server that belongs to this process."""

from .importing import is_imported
from .install import find_installer, find_ollama
from .serving import open_local_model

__all__ = ["find_installer", "find_ollama", "is_imported", "open_local_model"]
