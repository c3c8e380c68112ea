"""The official client, over our transport."""

from typing import Any

from kubernetes.client import ApiClient, Configuration

from . import _native
from ._errors import InvalidError
from ._tls import MemoryFile
from ._transport import Transport


class _Live:
    """What a configuration and all its copies share."""

    def __init__(self, target: _native.Target, transport: Transport) -> None:
        self.target, self.transport = target, transport
        self.files: dict[str, tuple[str, MemoryFile]] = {}

    def __deepcopy__(self, memo: object) -> "_Live":
        return self

    def file(self, name: str) -> MemoryFile | None:
        if self.target.headers():
            raise InvalidError(
                "kubernetes.stream and other users of this configuration cannot impersonate, "
                "and would act as the real user; resolve a target without impersonation"
            )
        trust, identity = self.transport.refresh().pass_.tls()
        text = trust if name == "ssl_ca_cert" else identity
        if text and self.files.get(name, ("",))[0] != text:
            self.files[name] = (text, MemoryFile(text))
        return self.files[name][1] if text else None


class _Configuration(Configuration):  # type: ignore[misc]
    """`kubernetes.stream` and copies of a client make their own connections from these."""

    live: _Live | None = None

    def __getattribute__(self, name: str) -> Any:
        if name in ("ssl_ca_cert", "cert_file", "key_file") and self.live:
            return self.live.file(name)
        return super().__getattribute__(name)

    def auth_settings(self) -> dict[str, Any]:
        value = self.live and self.live.transport.refresh().pass_.authorization()
        header = {"type": "api_key", "in": "header", "key": "authorization", "value": value}
        return {"BearerToken": header} if value else {}


def api_client(target: _native.Target, qps: float | None, burst: int | None) -> Any:
    configuration = _Configuration(host=target.server().rstrip("/"))
    configuration.proxy = None
    client = ApiClient(configuration)
    is_limited = qps is not None or burst is not None
    throttle = _native.Throttle({"qps": qps, "burst": burst}) if is_limited else None
    transport = Transport(target, throttle, configuration.connection_pool_maxsize)
    client.rest_client.pool_manager = transport

    configuration.verify_ssl = not target.is_insecure()
    configuration.tls_server_name = target.tls_server_name()
    configuration.proxy, configuration.no_proxy = target.proxy(), None
    configuration.live = _Live(target, transport)
    return client
