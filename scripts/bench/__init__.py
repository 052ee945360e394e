"""Times Sandloop beside its peers, in one run, on one image and one engine."""
