"""From a reply to new file contents, in whichever form the model managed.

reading     the edits in a reply
placing     which file each is for
replacing   search and replace
merging     functions, methods, classes and whole files
"""

from .placing import edited_files
from .reading import BadEdit, read_edits

__all__ = ["BadEdit", "edited_files", "read_edits"]
