"""Counts the tasks that Sandloop and AG2 Classic solve, with one model and one budget."""
