import numpy as np
import pytest
from matplotlib import style
from matplotlib.figure import Figure

from sandloop.task.probes.picture import look_at

X = np.arange(50)
WALK = np.random.default_rng(0).normal(size=50).cumsum()


def no_rows(axes):
    axes.plot([], [], label="META")
    axes.plot(X, X * np.nan, label="TSLA")


BLANK = {
    "bare axes": lambda axes: None,
    "a grid": lambda axes: axes.grid(True),
    "a dashed grid": lambda axes: axes.grid(True, linestyle="--", alpha=0.7),
    "a legend": lambda axes: (no_rows(axes), axes.legend()),
    "a legend and a grid": lambda axes: (no_rows(axes), axes.legend(loc=2), axes.grid(True)),
    "a legend outside": lambda axes: (no_rows(axes), axes.legend(bbox_to_anchor=(1.02, 1), loc=2)),
    "a zero line": lambda axes: (no_rows(axes), axes.axhline(0, color="grey"), axes.legend()),
}
DRAWN = {
    "a line": lambda axes: axes.plot(X, WALK),
    "a grey line": lambda axes: (axes.plot(X, WALK, "dimgrey"), axes.grid(True)),
    "a flat line": lambda axes: axes.plot(X, X * 0, "C0"),
    "one point": lambda axes: axes.scatter([1], [1]),
    "two points": lambda axes: axes.scatter([1, 2], [1, 5], s=8),
    "bars": lambda axes: axes.bar(["a", "b"], [3, 3]),
    "grey bars": lambda axes: axes.bar(["a", "b", "c"], [3, 2, 3], color="grey"),
    "one tall thin bar": lambda axes: axes.bar(X, [100] + [1] * 49),
    "a box plot": lambda axes: axes.boxplot([WALK, WALK * 2]),
    "a pie": lambda axes: axes.pie([1, 2]),
    "a heat map": lambda axes: axes.imshow(np.eye(3), cmap="grey"),
    "no axes": lambda axes: (axes.plot(X, WALK), axes.axis("off")),
    "a table": lambda axes: (
        axes.table([[1, 2]] * 6, [["tan"] * 2] * 6, loc="center"),
        axes.axis("off"),
    ),
}


def look(path):
    return look_at([path])[0]


def verdict(folder, draw, theme, panels=1, name="chart.png"):
    with style.context(theme):
        figure = Figure(figsize=(9, 5), layout="constrained")
        for axes in figure.subplots(1, panels, squeeze=False).flat:
            axes.set(title="Stock price change", xlabel="Date", ylabel="Change")
            draw(axes)
        figure.savefig(folder / name)
    return look(str(folder / name))


@pytest.mark.parametrize(
    "theme", ["default", "ggplot", "seaborn-v0_8-whitegrid", "dark_background"]
)
@pytest.mark.parametrize("name", [*BLANK, *DRAWN])
def test_tells_blank_from_drawn(tmp_path, name, theme):
    expected = "is a blank figure" if name in BLANK else ""
    assert verdict(tmp_path, (BLANK | DRAWN)[name], theme) == expected


@pytest.mark.parametrize("name", [it for it in BLANK | DRAWN if it != "a zero line"])
def test_tells_blank_from_drawn_in_svg(tmp_path, name):
    expected = "is a blank figure" if name in BLANK else ""
    assert verdict(tmp_path, (BLANK | DRAWN)[name], "default", name="chart.svg") == expected


def test_several_empty_panels_are_blank(tmp_path):
    assert verdict(tmp_path, BLANK["a legend"], "default", panels=2) == "is a blank figure"


@pytest.mark.parametrize("transparent", [False, True])
def test_a_figure_with_no_axes_is_blank(tmp_path, transparent):
    Figure().savefig(tmp_path / "chart.png", transparent=transparent)
    assert look(str(tmp_path / "chart.png")) == "is a blank figure"


@pytest.mark.parametrize("name", ["chart.png", "chart.svg"])
def test_text_is_no_image(tmp_path, name):
    (tmp_path / name).write_text("a chart")
    assert look(str(tmp_path / name)) == "is not a valid image"


@pytest.mark.parametrize("kind", ["bare axes", *DRAWN])
def test_a_pdf_is_blank_if_it_has_only_axes(tmp_path, kind):
    said = verdict(tmp_path, (BLANK | DRAWN)[kind], "default", name="chart.pdf")
    assert said == ("is a blank figure" if kind in BLANK else "")


def test_a_pdf_may_be_only_text_but_not_nothing(tmp_path):
    (figure := Figure()).savefig(path := str(tmp_path / "a.pdf"))
    assert look(path) == "is a blank figure"
    figure.text(0.5, 0.5, "Sales rose.")
    figure.savefig(path)
    assert look(path) == ""
    (tmp_path / "a.pdf").write_text("Sales rose.")
    assert look(path) == "is not a valid PDF"
