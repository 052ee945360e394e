"""Runs inside every Python process of a check, and tells what an exit code cannot.

    log         the settings from the host, and the records that go back
    program     whether the process reached its end, and who ended it
    runners     what pytest and unittest ran and skipped
    errors      an exception, as the facts that would fix it

It needs Python 3.9 and the standard library. It shares a process with the code under test, so it
stops the shortcuts that a model takes, and not an attack that is written against it.
"""
