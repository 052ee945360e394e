import ssl
from types import SimpleNamespace

import pytest
import trustme

from sandloop import ConfigurationError
from sandloop_executor.network.certificates import host_certificates


@pytest.fixture(autouse=True)
def _no_bundles(monkeypatch):
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        monkeypatch.delenv(name, raising=False)


def test_bundles_are_joined_without_repeats_or_keys(monkeypatch, tmp_path):
    first, second = trustme.CA(), trustme.CA()
    certificates = first.cert_pem.bytes() + second.cert_pem.bytes()
    (tmp_path / "one").write_bytes(first.private_key_pem.bytes() + first.cert_pem.bytes())
    (tmp_path / "both").write_bytes("# Zürich\n".encode() + certificates)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "one"))
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "both"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path))
    assert host_certificates() == certificates.decode()


def test_with_no_variable_the_systems_bundle_is_used(monkeypatch, tmp_path):
    trustme.CA().cert_pem.write_to_path(bundle := tmp_path / "system.pem")
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: SimpleNamespace(cafile=bundle))
    assert host_certificates() == bundle.read_text()


def test_a_missing_bundle_is_named_by_its_variable(monkeypatch, tmp_path):
    monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "gone.pem"))
    with pytest.raises(ConfigurationError, match=r"CURL_CA_BUNDLE names .*gone\.pem"):
        host_certificates()
