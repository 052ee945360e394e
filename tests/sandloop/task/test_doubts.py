import pytest

from sandloop.task.doubts import additions, flaws_in, omissions, unused_selections
from sandloop.task.no_effect import lost_a_change

BRIEFING = "- 'kind': text, one of 'Tea', 'Cake'\n- 'price': number, such as 1.5"
READ = "df = pd.read_csv('menu.csv')\n"
NUMBER = "Write the number to a.txt."
GROUPED = "df.groupby('kind')['n'].sum().to_csv('a.csv', index=False)"


def flaws(folder, name, content, task="", code=""):
    (folder / name).write_text(content)
    return " ".join(flaws_in(name, folder / name, task, code))


@pytest.mark.parametrize(
    ("said", "case"),
    [
        ("one number", ("a.txt", "kind,n\nTea,1\nCake,2\n", NUMBER)),
        ("one number", ("a.txt", "0    4\ndtype: int64", NUMBER)),
        ("one number", ("a.txt", "n    1.0\nprice    2.0", NUMBER)),
        ("description of an object", ("a.txt", "<bound method Series.sum of 0>")),
        ("no rows matched", ("a.txt", "nan")),
        ("no rows matched", ("a.txt", "0.0\n", NUMBER)),
        ("no rows", ("a.csv", "kind,n\n")),
        ("printed table", ("a.csv", "Tea 1\nCake 2\nName: n, dtype: int64")),
        ("without their labels", ("a.csv", "n\n1\n2\n", "", GROUPED)),
        ("'vat' of a.csv", ("a.csv", "n,vat\n1,\n2,\n", "", "df['vat'] = df.n.map({})")),
        ("valid JSON", ("a.json", '{"a": 1}\n{"a": 2}\n')),
        ("valid JSON", ("a.json", "[" * 100_000)),
        ("nothing but []", ("a.json", "[]")),
    ],
)
def test_an_odd_file_is_queried(tmp_path, said, case):
    assert said in flaws(tmp_path, *case)


@pytest.mark.parametrize(
    "case",
    [
        ("a.txt", "12.5\n", NUMBER),
        ("a.txt", "1\n2\n3\n", f"Count each kind. {NUMBER}"),
        ("a.txt", "0"),
        ("a.csv", "kind,n\nTea,1\nCake,2\n", "", GROUPED),
        ("a.csv", "year,n\n2020,1\n2021,2\n", "", GROUPED.replace(".to", ".reset_index().to")),
        ("a.csv", "n,note\n1,\n2,\n"),
        ("a.csv", "\n"),
        ("a.csv", "x" * 200_000),
        ("a.json", "[" + "1, " * 100_000 + "1]"),
    ],
    ids=lambda case: case[1][:20],
)
def test_a_sound_file_is_not(tmp_path, case):
    assert not flaws(tmp_path, *case)


@pytest.mark.parametrize(
    ("task", "wrong", "right"),
    [
        ("Total the teas.", "# Tea\ndf.price.sum()", "df[df.kind != 'Cake'].price.sum()"),
        ("Keep prices over $1,500.", "df[df.price > 15]", "df[df.price >= 1_501]"),
        ("Find the median price.", "df.price.mean()", "df.price.quantile(0.5)"),
        ("Which kind costs the most?", "df.price.max()", "df.kind[df.price.idxmax()]"),
        ("How many different prices?", "len(df)", "len(set(df.price))"),
        ("Draw a pie chart.", "df.plot.bar()", "df.plot.pie()"),
        ("Add tax.csv to menu.csv.", "df", "df.merge(pd.read_csv('tax.csv'))"),
    ],
)
def test_what_the_task_names_must_be_in_the_code(task, wrong, right):
    inputs = ["menu.csv", "tax.csv"]
    assert len(list(omissions(task, BRIEFING, inputs, READ + wrong))) == 1
    assert not list(omissions(task, BRIEFING, inputs, READ + right))


@pytest.mark.parametrize(
    "task", ["Compare tea with cake.", "Save tea.csv.", "Keep rises over 20%.", "Be steady."]
)
def test_a_word_that_is_no_condition_is_let_be(task):
    assert not list(omissions(task, BRIEFING, ["menu.csv"], READ))


def test_rows_that_are_selected_must_be_used():
    selection = "tea = df[(df['kind'] == 'Tea')]\n"
    assert list(unused_selections(f"{selection}print(df.price.sum())"))
    assert not list(unused_selections(f"{selection}print(tea.price.sum())"))


def test_a_line_with_no_effect_is_harmless_beside_one_that_has_it():
    lost, warning = "df['a'].fillna(0, inplace=True)\n", "x.py:1: ChainedAssignmentError: A value"
    assert lost_a_change(lost, warning)
    assert lost_a_change(lost + "df['b'] = df['b'].fillna(0)", warning)
    assert not lost_a_change(lost + "df['a'] = df['a'].fillna(0)", warning)


WIDE = f"{BRIEFING}\n- 'shop': text, one of 'Leek', 'Ayr'\n- 'n': integer, such as 1"


@pytest.mark.parametrize(
    ("task", "wrong", "right"),
    [
        (
            "Count the teas.",
            "df[(df.kind == 'Tea') & (df['shop'] == 'Leek')]",
            "df[df.kind == 'Tea']",
        ),
        ("Sum by kind.", "df.groupby(['kind', 'shop'])", "df.groupby(['kind'])"),
        ("Units of each kind.", "df['n'] * df['price']", "df['n'] * 2"),
    ],
)
def test_what_the_task_does_not_name_is_queried(task, wrong, right):
    assert len(list(additions(task, WIDE, wrong))) == 1
    assert not list(additions(task, WIDE, right))


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ("Count the teas in Leek.", "df[(df.kind == 'Tea') & (df.shop == 'Leek')]"),
        ("Count northern teas.", "df[(df.kind == 'Tea') & (df.shop == 'Ayr')]"),
        ("Which prices in the Midlands pass 3?", "df[(df.price > 3) & (df.shop == 'Leek')]"),
        ("Sum per kind per town.", "df.groupby(['kind', 'shop'])"),
        ("Sum by kind and town.", "df.groupby(['kind', 'shop'])"),
        ("Revenue of each kind.", "df['n'] * df['price']"),
        ("Wie viel je Laden?", "df[df.shop == 'Ely'].n * df.price"),
    ],
)
def test_what_it_asks_for_in_other_words_is_not(task, code):
    assert not list(additions(task, WIDE, code))


def test_numbers_must_not_be_read_as_text():
    briefing = "df = pd.read_csv('menu.csv', sep=';', decimal=',')"
    (said,) = omissions("Sum it.", briefing, ["menu.csv"], READ)
    assert said.endswith(briefing)
    assert not list(omissions("Sum it.", briefing, ["menu.csv"], briefing))


@pytest.mark.parametrize(
    "column", ["'Paid?': text, one of 'Y', 'N'", "'is_paid': boolean, such as True"]
)
def test_a_yes_or_no_column_that_the_task_names_must_be_used(column):
    def said(task, code=""):
        return list(omissions(task, f"- {column}", ["menu.csv"], READ + code))

    assert len(said("Sum the paid orders.")) == 1
    assert not said("Sum the paid orders.", f"df[{column.partition(':')[0]}]")
    assert not said("Sum all orders, paid or not.")
