import configparser
import os

import pytest

from sandloop_executor.errors import ImageError
from sandloop_executor.images.pip_settings import pip_files, proxy_arguments


@pytest.fixture(autouse=True)
def _no_host_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("PIP_") or name.upper().endswith(("_PROXY", "_CA_BUNDLE", "_CERT_FILE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)


def options(files):
    parser = configparser.RawConfigParser()
    parser.read_string(files["pip.conf"].decode())
    return dict(parser["global"])


def test_settings_rank_as_pip_ranks_them(tmp_path, monkeypatch):
    file = tmp_path / "pip.conf"
    file.write_text(
        "[global]\nindex-url = https://global.invalid\nretries = 1\n"
        "extra-index-url =\n  https://a.invalid\n  https://me:p%40ss@b.invalid\n"
        "[install]\nindex-url = https://install.invalid\nretries = 2\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(file))
    monkeypatch.setenv("PIP_RETRIES", "3")

    assert options(pip_files()).items() >= {
        ("index-url", "https://install.invalid"),
        ("extra-index-url", "https://a.invalid https://me:p%40ss@b.invalid"),
        ("retries", "3"),
    }


def test_settings_that_mean_nothing_in_a_build_are_left_out(monkeypatch):
    monkeypatch.setenv("PIP_FIND_LINKS", "/wheels https://links.invalid")
    monkeypatch.setenv("PIP_TARGET", "/elsewhere")

    assert options(pip_files()) == {"find-links": "https://links.invalid"}


@pytest.mark.parametrize("variable", ["PIP_CERT", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"])
def test_the_ca_bundle_goes_along(tmp_path, monkeypatch, variable):
    bundle = tmp_path / "company.pem"
    bundle.write_bytes(b"certificates")
    monkeypatch.setenv(variable, str(bundle))

    files = pip_files()

    assert files[os.path.basename(options(files)["cert"])] == b"certificates"


def test_a_missing_ca_bundle_is_named(monkeypatch):
    monkeypatch.setenv("PIP_CERT", "/no/such.pem")

    with pytest.raises(ImageError, match=r"/no/such\.pem"):
        pip_files()


def test_proxy_variables_go_along_in_either_case(monkeypatch):
    proxies = {"https_proxy": "http://proxy.invalid", "NO_PROXY": "localhost"}
    for name, value in proxies.items():
        monkeypatch.setenv(name, value)

    assert proxy_arguments() == proxies
