"""The sandbox. It knows nothing of models or agents."""
