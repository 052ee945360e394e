"""Programs for AutoGen 0.2, run on AG2 Classic and, with only the import changed, on Sandloop."""
