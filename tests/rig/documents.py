"""Real files of each kind, and a site that serves them."""

import io
import mimetypes

from tests.rig.web import Handler, LoopbackServer


def pdf(*pages):
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with rc_context({"pdf.fonttype": 42}), PdfPages(data := io.BytesIO()) as file:
        for text in pages:
            (figure := Figure()).text(0.1, 0.5, text)
            file.savefig(figure)
    return data.getvalue()


def word(heading, paragraph, table=()):
    import docx

    document = docx.Document()
    document.add_heading(heading)
    document.add_paragraph(paragraph)
    if table:
        for row, values in zip(document.add_table(len(table), 2).rows, table, strict=True):
            row.cells[0].text, row.cells[1].text = values
    document.save(data := io.BytesIO())
    return data.getvalue()


class Pages(LoopbackServer):
    """Each path's value is its content, or a dict of `reply`'s arguments. Text is HTML."""

    def __init__(self, pages, tls=None):
        super().__init__(_Pages, tls)
        self.pages = pages

    @property
    def paths(self):
        return [request.target for request in self.requests]


class _Pages(Handler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        match self.server.pages.get(path):
            case str(text):
                self.reply(200, text.encode(), Content_Type="text/html; charset=utf-8")
            case bytes(data):
                kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
                self.reply(200, data, Content_Type=kind)
            case dict(arguments):
                self.reply(**arguments)
            case _:
                self.reply(404, b"Not here")
