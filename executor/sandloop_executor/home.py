"""Where Sandloop keeps its state."""

import os
from pathlib import Path


def sandloop_home() -> Path:
    """`SANDLOOP_HOME`, or the platform's data folder. It may not exist yet."""
    if named := os.environ.get("SANDLOOP_HOME"):
        return Path(named).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("sandloop", appauthor=False)
