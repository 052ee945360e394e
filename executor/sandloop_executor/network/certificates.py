"""The authorities that the host trusts, for code behind a proxy that inspects TLS."""

import os
import re
import ssl
from pathlib import Path

from ..errors import ConfigurationError

_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")


def host_certificates() -> str:
    """The certificates, and none of the keys, in the host's named bundles or else the system's."""
    bundles = {path: name for name in _VARIABLES if (path := os.environ.get(name))}
    if not bundles and (system := ssl.get_default_verify_paths().cafile):
        bundles = {system: "OpenSSL's default"}
    found: dict[str, None] = {}
    for path, name in bundles.items():
        if not os.path.isdir(path):
            try:
                text = Path(path).read_text("ascii", errors="ignore")
            except OSError as error:
                raise ConfigurationError(
                    f"{name} names {path}, which cannot be read: {error.strerror}. Fix or unset it."
                ) from error
            found |= dict.fromkeys(_CERTIFICATE.findall(text))
    return "".join(f"{certificate}\n" for certificate in found)
