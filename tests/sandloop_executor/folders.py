"""Laying out a folder, and reading one back."""

import os


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def snapshot(root):
    """Each plain file's text, and None for each folder, by relative path."""
    found = {}
    for folder, folders, files in os.walk(root):
        for name in folders + files:
            path = os.path.join(folder, name)
            if os.path.islink(path):
                continue
            if os.path.isdir(path):
                found[os.path.relpath(path, root)] = None
            elif os.path.isfile(path):
                with open(path) as file:
                    found[os.path.relpath(path, root)] = file.read()
    return found
