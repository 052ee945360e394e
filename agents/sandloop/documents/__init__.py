"""Files and pages, as text that a model can read.

folder, download, saving    where their bytes come from, and go to
reading, formats, word      from bytes to text
worker                      the process that parsers run in, with its limits
chunking, pager             text in pieces: to index, and to read in turn
"""

from sandloop_executor.errors import ConfigurationError


class DocumentError(ConfigurationError):
    """One file or URL cannot be read. The others still can."""
