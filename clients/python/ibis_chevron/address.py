"""Turns a URL and credentials into the arguments of the ADBC driver."""

import ipaddress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from adbc_driver_flightsql import DatabaseOptions

DEFAULT_PORT = 32010
DEFAULT_URL = f"grpc://127.0.0.1:{DEFAULT_PORT}"
# Whether each scheme has TLS. That of Ibis's own URLs leaves it open.
SCHEMES = {"grpc": False, "grpc+tcp": False, "grpc+tls": True, "chevron": None}
# The most that gRPC allows. The driver's own limit, 16 MiB, would refuse a row that is larger.
MAX_MESSAGE_BYTES = 2**31 - 1


@dataclass(frozen=True)
class Address:
    """A server and how to log in to it. Backend.do_connect describes the fields."""

    host: str
    port: int
    database: str | None = None
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    tls: bool | None = None
    tls_ca: str | Path | None = None
    client_cert: str | Path | None = None
    client_key: str | Path | None = None

    @classmethod
    def parse(cls, url: str, **overrides: Any) -> "Address":
        """No error repeats any of the URL, which may hold a password."""
        try:
            parts = urlsplit(url)
            port = parts.port or DEFAULT_PORT
        except ValueError:
            raise ValueError("the URL has a bad host or port; percent-encode any / ? or # in a password") from None
        if parts.scheme not in SCHEMES or not parts.hostname:
            raise ValueError("the URL must be grpc://HOST:PORT, grpc+tls://HOST:PORT or chevron://HOST:PORT")

        in_url = {"user": parts.username, "password": parts.password, "database": parts.path.strip("/")}
        given: dict[str, Any] = {name: unquote(value) for name, value in in_url.items() if value}
        given.update(parse_qsl(parts.query))
        given.update((name, value) for name, value in overrides.items() if value is not None)
        known = [option.name for option in fields(cls) if option.name not in ("host", "port")]
        if not given.keys() <= set(known):
            raise ValueError(f"the URL has an unknown parameter; the known ones are {', '.join(known)}")

        address = cls(parts.hostname, port, **given)
        address = replace(address, tls=address._uses_tls(parts.scheme))
        address._check()
        return address

    @property
    def uri(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'grpc+tls' if self.tls else 'grpc'}://{host}:{self.port}"

    def driver_options(self) -> dict[str, str]:
        options = {DatabaseOptions.WITH_MAX_MSG_SIZE.value: str(MAX_MESSAGE_BYTES)}
        if self.user is not None:
            options |= {"username": self.user, "password": self.password or ""}
        if self.token is not None:
            options[DatabaseOptions.AUTHORIZATION_HEADER.value] = f"Bearer {self.token}"
        return options | {option: Path(file).expanduser().read_text() for option, file in self._tls_files.items()}

    @property
    def _tls_files(self) -> dict[str, str | Path]:
        files = {
            DatabaseOptions.TLS_ROOT_CERTS: self.tls_ca,
            DatabaseOptions.MTLS_CERT_CHAIN: self.client_cert,
            DatabaseOptions.MTLS_PRIVATE_KEY: self.client_key,
        }
        return {option.value: file for option, file in files.items() if file is not None}

    def _uses_tls(self, scheme: str) -> bool:
        """Unless told, this follows the server, which needs TLS on every address but loopback."""
        by_scheme = SCHEMES[scheme]
        if self.tls is None:
            if by_scheme is None:
                return bool(self._tls_files) or not is_loopback(self.host)
            return by_scheme
        asked = {"true": True, "false": False}.get(str(self.tls).lower())
        if asked is None:
            raise ValueError("tls must be true or false")
        if by_scheme is not None and asked != by_scheme:
            raise ValueError(f"tls={asked} contradicts {scheme}://; leave it out, or use chevron://")
        return asked

    def _check(self) -> None:
        if self._tls_files and not self.tls:
            raise ValueError("tls_ca, client_cert and client_key need TLS; connect to grpc+tls://HOST:PORT")
        if (self.client_cert is None) != (self.client_key is None):
            raise ValueError("give both client_cert and client_key, which may be the same file")
        if self.password is not None and self.user is None:
            raise ValueError("a password needs a user")
        if self.token is not None and self.user is not None:
            raise ValueError("give either a user and a password, or a token")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
