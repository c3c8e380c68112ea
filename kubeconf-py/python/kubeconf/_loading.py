"""Loading and resolving. Every program pays for this module, so it imports others on demand."""

from __future__ import annotations

import kubeconf

from . import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager
    from datetime import timedelta
    from pathlib import Path
    from ssl import SSLContext
    from types import EllipsisType
    from typing import Any

    import httpx
    from kubernetes.aio.client import ApiClient as _AsyncApiClient
    from kubernetes.client import ApiClient as _ApiClient
    from typing_extensions import TypeVar, Unpack

    from ._types import Duration, Overrides, Paths, Source, StrPath

    _Given = TypeVar("_Given")
    _Client = TypeVar("_Client", default=_AsyncApiClient)


def load(
    paths: Paths | EllipsisType = ...,
    *,
    optional_path: StrPath | None = None,
    trusted: bool | None = None,
) -> Config:
    """Reads and merges kubeconfigs as kubectl does. It writes nothing, and runs nothing.

    With no `paths`, those are the files in `KUBECONFIG`, or else `~/.kube/config`. One path must
    exist. In a list, missing files are skipped and the first to define a name wins.
    `None` and a list without a path are errors, since they are what a failed lookup gives. For a
    path that may be `None`, which then means the usual files, use `optional_path`.

    Files are trusted, and bytes and mappings are not, unless `trusted` says otherwise. An untrusted
    kubeconfig may name no local file and no plugin, and does not fall back to the pod.
    """
    return Config(_native.Loaded(chosen_paths(paths, optional_path), trusted))


def chosen_paths(
    paths: _Given | EllipsisType, optional_path: StrPath | None = None
) -> _Given | StrPath | None:
    """What the caller has named, or `None` if they have asked for the usual files."""
    if paths is ...:
        return optional_path or None
    if paths is None:
        raise TypeError(
            "the kubeconfig is None; check where it comes from, or leave it out for the usual files"
        )
    if optional_path is not None:
        raise TypeError("give either a kubeconfig or `optional_path`")
    return paths


def resolve_provider(
    block: Source, *, trusted: bool = True, **overrides: Unpack[Overrides]
) -> Target:
    """Resolves the `kubernetes` block of a Terraform provider, with its `KUBE_*` variables.

    The block is the caller's own. `trusted` is about the kubeconfigs that it names, as in `load`.
    """
    return Target(_native.resolve_provider(block, trusted, overrides))


class Config:
    """Merged kubeconfigs, from `load`. A pickle holds what was read, secrets included."""

    __slots__ = ("_native",)

    def __init__(self, native: _native.Loaded) -> None:
        self._native = native

    def resolve(self, **overrides: Unpack[Overrides]) -> Target:
        """The server and identity that kubectl would use, given `Overrides`. No plugin is run."""
        return Target(self._native.resolve(overrides))

    @property
    def files(self) -> list[Path]:
        """The files that were looked at, strongest first, the missing ones included."""
        return self._native.files()

    @property
    def current_context(self) -> str | None:
        """The name of the current context, whether or not such a context exists."""
        return self._native.current_context()

    def contexts(self) -> list[kubeconf.ContextSummary]:
        """Every context, in order of name."""
        return list(map(kubeconf.ContextSummary, self._native.contexts()))

    def clusters(self) -> list[kubeconf.ClusterSummary]:
        """Every cluster, in order of name. This reads the CA files of a trusted kubeconfig."""
        return list(map(kubeconf.ClusterSummary, self._native.clusters()))

    def users(self) -> list[kubeconf.UserSummary]:
        """Every user, in order of name. This reads a trusted one's files, and runs no plugin."""
        return list(map(kubeconf.UserSummary, self._native.users()))

    def to_dict(
        self,
        *,
        raw: bool = False,
        minify: bool = False,
        flatten: bool = False,
        context: str | None = None,
    ) -> dict[str, Any]:
        """What `kubectl config view` shows. Secrets are masked, unless `raw` or `flatten`.

        `minify` keeps the current context, or `context`, alone. `flatten` embeds the files,
        and makes the paths that remain absolute. With its secrets, a view gives each context its
        own cluster and user, under a new name where an earlier file has taken theirs.
        """
        return self._native.to_dict((raw, minify, flatten, context))

    def to_yaml(
        self,
        *,
        raw: bool = False,
        minify: bool = False,
        flatten: bool = False,
        context: str | None = None,
    ) -> str:
        """Like `to_dict`, as text in kubectl's layout."""
        return self._native.to_yaml((raw, minify, flatten, context))

    def __reduce__(self) -> tuple[object, ...]:
        return _restore_config, self._native.store()

    def __deepcopy__(self, memo: object = None) -> Config:
        return Config(self._native)

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        return f"<Config current_context={self.current_context!r}>"


class Target:
    """One server and one identity, from `Config.resolve`. Threads may share it.

    A copy shares its plugin's answer. A pickle holds its secrets and its plugin policy.
    """

    __slots__ = ("_native",)

    def __init__(self, native: _native.Target) -> None:
        self._native = native

    @property
    def server(self) -> str:
        """The server's URL, with any path prefix."""
        return self._native.server()

    @property
    def namespace(self) -> str:
        """The namespace of requests that name none."""
        return self._native.namespace()

    @property
    def token(self) -> str | None:
        """The bearer token of a request made now. This reads a token file, or runs a plugin."""
        return self._native.token()

    @property
    def context(self) -> str | None:
        """The name of the selected context."""
        return self._native.names()[0]

    @property
    def cluster(self) -> str | None:
        """The name of the selected cluster."""
        return self._native.names()[1]

    @property
    def user(self) -> str | None:
        """The name of the selected user."""
        return self._native.names()[2]

    @property
    def timeout(self) -> timedelta | None:
        """How long a request may take."""
        return self._native.timeout()

    @property
    def proxy(self) -> str | None:
        """The URL of the proxy that kubectl would use, with any password."""
        return self._native.proxy()

    @property
    def warnings(self) -> list[str]:
        """What the overrides did not do although they seem to ask for it, as a token over http."""
        return self._native.warnings()

    def to_dict(self, *, raw: bool = False, run_plugin: bool = False) -> dict[str, Any]:
        """The effective settings, under their kubeconfig keys. Secrets are masked unless `raw`."""
        return self._native.to_dict(raw, run_plugin)

    def explain(self, *, raw: bool = False, run_plugin: bool = False) -> kubeconf.Explanation:
        """Where each setting came from, and what it shadowed or dropped."""
        explanation, text = self._native.explain(raw, run_plugin)
        return kubeconf.Explanation(explanation, _text=text)

    def api_client(self, *, qps: float | None = None, burst: int | None = None) -> _ApiClient:
        """A `kubernetes.client.ApiClient` that connects and authenticates as kubectl would.

        It follows renewed files and plugin credentials. With `qps` or `burst` it has a rate limit.
        """
        from ._kubernetes import api_client

        return api_client(self.server, self._relay(qps, burst))

    def async_api_client(
        self,
        client_class: type[_Client] | None = None,
        *,
        qps: float | None = None,
        burst: int | None = None,
    ) -> _Client:
        """An `ApiClient` for `kubernetes.aio` or `kubernetes_asyncio`, as `api_client` makes one.

        `client_class` is either package's `ApiClient`, or its `WsApiClient` for exec and attach.
        The default is `kubernetes.aio`'s, unless the program has only the other package.
        """
        from ._kubernetes_async import api_client

        client: _Client = api_client(self.server, self._relay(qps, burst), client_class)
        return client

    def httpx_client(
        self, *, qps: float | None = None, burst: int | None = None, **options: Any
    ) -> httpx.Client:
        """An `httpx.Client` with the server as its base URL, and the rules of `api_client`.

        `options`, such as `headers` and `timeout`, go to its constructor.
        """
        from httpx import Client

        from ._httpx import client

        return client(Client, self.server, self._relay(qps, burst), options)

    def async_httpx_client(
        self, *, qps: float | None = None, burst: int | None = None, **options: Any
    ) -> httpx.AsyncClient:
        """Like `httpx_client`, for asyncio or Trio. A plugin does not block the event loop."""
        from httpx import AsyncClient

        from ._httpx import client

        return client(AsyncClient, self.server, self._relay(qps, burst), options)

    def httpx_transport(self, *, qps: float | None = None, burst: int | None = None) -> Any:
        """The `transport` for one client of httpx or httpx2, blocking or async, as in lightkube."""
        from ._httpx import Transport

        return Transport(self._relay(qps, burst))

    def set_default(self, *, qps: float | None = None, burst: int | None = None) -> None:
        """Takes the place of `load_kube_config()`: a new `CoreV1Api()` then acts as this target.

        That holds for `kubernetes`, `kubernetes.aio` and `kubernetes_asyncio`. Their default
        configuration gets a loopback address and its secret, as from `serve`.
        """
        from ._serving import set_default

        set_default(self._native, qps, burst)

    def serve(self, *, qps: float | None = None, burst: int | None = None) -> kubeconf.Served:
        """A loopback URL and a secret, with which any client acts as this target."""
        return kubeconf.Served(self._native, qps, burst)

    def to_kubeconfig(self, *, run_plugin: bool = False) -> kubeconf.Document:
        """A kubeconfig of one context that acts as this target does, from any folder.

        Certificates and keys are embedded. A plugin that the policy denies is an error.
        With `run_plugin`, the plugin's answer takes its place.
        """
        return kubeconf.Document(self._native.to_kubeconfig(run_plugin))

    def kubeconfig_file(self, *, run_plugin: bool = False) -> AbstractContextManager[Path]:
        """`to_kubeconfig` in a file that only this user can read, until the `with` block ends."""
        from ._export import kubeconfig_file

        return kubeconfig_file(self._native, run_plugin)

    def ssl_context(self) -> SSLContext:
        """The CA, server name and present client certificate. It works for this server alone."""
        from ._tls import ServerContext

        return ServerContext.create(self._native)

    def headers(self) -> list[tuple[str, str]]:
        """The authorization and impersonation headers of a request made now. Names may repeat."""
        return self._native.headers()

    def whoami(self) -> kubeconf.UserInfo:
        """Asks the server whom the credentials belong to."""
        return kubeconf.UserInfo(self._native.whoami())

    def wait(
        self,
        timeout: Duration | None = None,
        *,
        interval: Duration | None = None,
        count: int = 1,
        nodes: int = 0,
        on_failure: Callable[[kubeconf.Fault], object] | None = None,
    ) -> kubeconf.Ready:
        """Waits until the server is ready `count` times in a row, with that many ready `nodes`.

        By default it checks four times a second for five minutes; a `timeout` of zero checks once.
        `on_failure` hears, on another thread, of each failure that differs from the one before.
        """
        tell = None if on_failure is None else lambda fault: on_failure(kubeconf.Fault(fault))
        return kubeconf.Ready(self._native.wait(timeout, interval, count, nodes, tell))

    def deployer_env(self, token_file: str | None = None) -> list[dict[str, str]]:
        """The variables of an OpenShift deployer, as the `env` of a container."""
        return self._native.deployer(token_file)[0]

    def deployer_script(self, token_file: str | None = None) -> str:
        """The variables of an OpenShift deployer, as commands for a POSIX shell."""
        return self._native.deployer(token_file)[1]

    def _relay(self, qps: float | None, burst: int | None) -> _native.Relay:
        from ._relay import rate_limit

        return _native.Relay(self._native, rate_limit(qps, burst))

    def __reduce__(self) -> tuple[object, ...]:
        return _restore_target, (self._native.store(),)

    def __deepcopy__(self, memo: object = None) -> Target:
        return Target(self._native)

    __copy__ = __deepcopy__

    def __repr__(self) -> str:
        settings = self.to_dict()
        shown = (key for key in ("context", "server", "user", "namespace") if key in settings)
        return f"<Target {' '.join(f'{key}={settings[key]!r}' for key in shown)}>"


def _restore_config(sources: bytes, mapping: str | None) -> Config:
    return Config(_native.Loaded.restore(sources, mapping))


def _restore_target(stored: bytes) -> Target:
    return Target(_native.Target.restore(stored))
