"""The matplotlib backend in a sandbox: `plt.show()` saves each figure in the work directory.

The supervisor writes this file out, so that interpreters which a block starts can import it too.
"""

from __future__ import annotations

import itertools
import os
from typing import Any

from matplotlib._pylab_helpers import Gcf
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


class FigureManager(FigureManagerBase):
    last_shown: Figure | None = None

    def show(self) -> None:
        canvas = self.canvas
        assert isinstance(canvas, FigureCanvas)
        if canvas.figure.stale or not canvas.is_saved:
            canvas.figure.savefig(_free_name())
        FigureManager.last_shown = canvas.figure

    @classmethod
    def pyplot_show(cls, *, block: bool | None = None) -> None:
        for manager in Gcf.get_all_fig_managers():
            manager.show()
        if block is not False:
            Gcf.destroy_all()  # As if the windows had been closed.


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager
    is_saved = False

    def print_figure(self, filename: Any, *args: Any, **kwargs: Any) -> Any:
        figure, shown = self.figure, FigureManager.last_shown
        if shown and shown is not figure and figure.get_children() == [figure.patch]:
            # `plt.show()` and then `plt.savefig()` would otherwise save a new, empty figure.
            return shown.canvas.print_figure(filename, *args, **kwargs)
        result = super().print_figure(filename, *args, **kwargs)
        if isinstance(filename, (str, os.PathLike)):
            self.is_saved = os.path.abspath(filename).startswith(os.environ["SANDLOOP_WORK_DIR"])
            figure.stale = False
        return result

    def draw_idle(self, *args: Any, **kwargs: Any) -> None:
        """There is no screen to refresh. `plt.savefig` asks for this, which would draw twice."""


def _free_name() -> str:
    names = (f"{os.environ['SANDLOOP_WORK_DIR']}/figure-{n}.png" for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))
