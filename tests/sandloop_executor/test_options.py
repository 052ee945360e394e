import pytest

from sandloop import ConfigurationError, Sandbox, SandboxPool


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"timeot": 1}, "Did you mean 'timeout'"),
        ({"colour": 1}, "Choose from: backend, "),
        ({"backend": "dokcer"}, "Did you mean 'docker'"),
        ({"backend": "native", "image": "minimal"}, "takes no image"),
        ({"backend": "host", "runtime": "runsc"}, "takes no image or runtime"),
        ({"backend": "host", "allow": ["example.com"]}, "always open"),
        ({"work_dir": __file__}, "is a file"),
    ],
)
def test_a_mistake_is_explained(options, said):
    with pytest.raises(ConfigurationError, match=said):
        Sandbox(**options)


BAD_VALUES = {
    "timeout": [0, -1, "5", None, True, float("inf"), float("nan")],
    "memory": ["lots", "1k", 512, -1, None, "1 gigabyte"],
    "cpus": [0, 0.001, "2"],
    "processes": [1, 64.5, "256"],
    "max_output": [0, "some"],
    "kernel": ["false", 1],
    "install": ["no", ["requests"]],
    "image": [3],
    "runtime": [True],
    "work_dir": [3, b"out"],
    "env": [["A=1"], {"A": 1}, {1: "a"}, {"A=B": "c"}, {"": "a"}, {"A": "\0"}],
}


@pytest.mark.parametrize(
    ("name", "value"), [(name, value) for name, values in BAD_VALUES.items() for value in values]
)
def test_a_bad_value_names_its_option(name, value):
    with pytest.raises(ConfigurationError, match=f"`{name}` must"):
        Sandbox(**{name: value})


@pytest.mark.parametrize("size", [2**29, "536870912", "512m", "512 MiB", "512MB", "0.5g"])
def test_sizes_can_be_written_in_the_usual_ways(size):
    assert Sandbox(memory=size).settings.memory == 2**29


def test_a_bad_variable_is_not_quoted():
    with pytest.raises(ConfigurationError) as raised:
        Sandbox(env={"KEY": b"made-up-secret"})
    assert "made-up-secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"size": 0}, "`size`"),
        ({"size": 1.5}, "`size`"),
        ({"timeot": 1}, "timeout"),
        ({"work_dir": "out"}, "cannot share"),
    ],
)
def test_a_pool_checks_its_options_when_it_is_made(options, said):
    with pytest.raises(ConfigurationError, match=said):
        SandboxPool(**options)
