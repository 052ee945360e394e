"""The matplotlib backend in a sandbox: `plt.show()` saves each figure in the work directory.

The supervisor writes this file out, so that interpreters which a block starts can import it too.
"""

from __future__ import annotations

import io
import os
from typing import Any

from matplotlib._pylab_helpers import Gcf
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

_WORK_DIR = os.environ.get("SANDLOOP_WORK_DIR") or os.getcwd()


class FigureManager(FigureManagerBase):
    last_shown: Figure | None = None

    def show(self) -> None:
        canvas = self.canvas
        assert isinstance(canvas, FigureCanvas)
        if _is_empty(canvas.figure):
            return
        if canvas.figure.stale or not os.path.exists(canvas.saved_as):
            name = _reserve_name()
            try:
                canvas.figure.savefig(name)
            except BaseException:
                os.unlink(name)
                raise
        FigureManager.last_shown = canvas.figure

    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        for manager in Gcf.get_all_fig_managers():
            manager.show()
        if block is not False:
            Gcf.destroy_all()  # As if the windows had been closed.


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager
    saved_as = ""

    def print_figure(self, filename: Any, *args: Any, **kwargs: Any) -> Any:
        figure, shown = self.figure, FigureManager.last_shown
        if shown and shown is not figure and _is_empty(figure):
            # `plt.show()` and then `plt.savefig()` would otherwise save a new, empty figure.
            return shown.canvas.print_figure(filename, *args, **kwargs)
        was_stale = figure.stale
        result = super().print_figure(filename, *args, **kwargs)
        figure.stale = was_stale  # Saving changes some settings and changes them back.
        if isinstance(filename, (str, os.PathLike)) and _is_in_work_dir(os.fspath(filename)):
            self.saved_as, figure.stale = _full_name(os.fspath(filename)), False
        return result

    def draw_idle(self, *args: Any, **kwargs: Any) -> None:
        """There is no screen to refresh. `plt.savefig` asks for this, which would draw twice."""


def as_png(figure: Figure) -> bytes | None:
    """For a kernel's `display`, which saves it. The end of the cell then need not."""
    if _is_empty(figure):
        return None
    figure.savefig(picture := io.BytesIO(), format="png")
    if isinstance(figure.canvas, FigureCanvas):
        figure.canvas.saved_as, figure.stale = _WORK_DIR, False
    return picture.getvalue()


def _is_empty(figure: Figure) -> bool:
    return figure.get_children() == [figure.patch]


def _full_name(path: str) -> str:
    """matplotlib adds the extension to a name that has none."""
    return os.path.abspath(path if os.path.exists(path) else f"{path}.png")


def _is_in_work_dir(path: str) -> bool:
    return os.path.abspath(path).startswith(f"{_WORK_DIR}/")


def _reserve_name() -> str:
    """Creating the file claims the name, which another process may be about to choose."""
    number = 1
    while True:
        try:
            with open(f"{_WORK_DIR}/figure-{number}.png", "xb") as file:
                return file.name
        except FileExistsError:
            number += 1
