"""The commands of `kubectl config`, for one document or for a list of files."""

from abc import ABC, abstractmethod
from binascii import b2a_base64
from collections.abc import Mapping, Sequence
from typing import Any, Generic, TypeVar

from ._paths import expanded
from ._types import Pem

T = TypeVar("T")


class Commands(ABC, Generic[T]):
    """In the `set_` commands, `None` leaves a field alone and `""` clears it.

    A certificate or key is referred to if it is a path, and embedded if it is `bytes`.
    """

    @abstractmethod
    def _run(self, command: tuple[str, object, object]) -> T: ...

    def use_context(self, name: str) -> T:
        """Makes an existing context current."""
        return self._run(("use-context", name, None))

    def set_context(
        self,
        name: str | None = None,
        *,
        cluster: str | None = None,
        user: str | None = None,
        namespace: str | None = None,
    ) -> T:
        """Sets fields of a context, by default the current one. It is created if need be."""
        fields = _fields(cluster=cluster, user=user, namespace=namespace)
        return self._run(("set-context", name, fields))

    def set_cluster(
        self,
        name: str,
        *,
        server: str | None = None,
        certificate_authority: Pem | None = None,
        tls_server_name: str | None = None,
        insecure_skip_tls_verify: bool | None = None,
        proxy_url: str | None = None,
    ) -> T:
        """Sets fields of a cluster, which is created if need be."""
        fields = _fields(
            server=server,
            tls_server_name=tls_server_name,
            insecure_skip_tls_verify=insecure_skip_tls_verify,
            proxy_url=proxy_url,
            **_file("certificate_authority", certificate_authority),
        )
        return self._run(("set-cluster", name, fields))

    def set_credentials(
        self,
        name: str,
        *,
        client_certificate: Pem | None = None,
        client_key: Pem | None = None,
        token: str | None = None,
        username: str | None = None,
        password: str | None = None,
        auth_provider: str | None = None,
        auth_provider_args: Mapping[str, str | None] | None = None,
        exec_command: str | None = None,
        exec_api_version: str | None = None,
        exec_args: Sequence[str] | None = None,
        exec_env: Mapping[str, str | None] | None = None,
        exec_interactive_mode: str | None = None,
        exec_provide_cluster_info: bool | None = None,
        cache_plugin: bool | None = None,
    ) -> T:
        """Sets fields of a user, which is created if need be. In a mapping, `None` removes."""
        fields = _fields(
            token=token,
            username=username,
            password=password,
            auth_provider=auth_provider,
            auth_provider_args=auth_provider_args,
            exec_command=expanded(exec_command),
            exec_api_version=exec_api_version,
            exec_args=exec_args,
            exec_env=exec_env,
            exec_interactive_mode=exec_interactive_mode,
            exec_provide_cluster_info=exec_provide_cluster_info,
            cache_plugin=cache_plugin,
            **_file("client_certificate", client_certificate),
            **_file("client_key", client_key),
        )
        return self._run(("set-credentials", name, fields))

    def rename_context(self, old: str, new: str) -> T:
        """Renames a context. If it is the current one, it stays so."""
        return self._run(("rename-context", old, new))

    def delete_context(self, name: str, *names: str, cascade: bool = False) -> T:
        """Removes contexts; with `cascade`, also their clusters and users if no other uses them."""
        return self._run(("delete-context", (name, *names), cascade))

    def delete_cluster(self, name: str, *names: str) -> T:
        """Removes clusters, whatever refers to them."""
        return self._run(("delete-cluster", (name, *names), None))

    def delete_user(self, name: str, *names: str) -> T:
        """Removes users, whatever refers to them."""
        return self._run(("delete-user", (name, *names), None))

    def set(self, property: str, value: str | bool | bytes) -> T:
        """Sets one property, such as `users.ci.token`. Embedded data is `bytes`, or base64 text."""
        text = str(value).lower() if isinstance(value, bool) else value
        return self._run(("set", property, text))

    def unset(self, property: str) -> T:
        """Clears a property such as `users.ci.exec`, or removes an entry such as `users.ci`."""
        return self._run(("unset", property, None))


def _fields(**fields: Any) -> dict[str, Any]:
    return {key.replace("_", "-"): value for key, value in fields.items() if value is not None}


def _file(key: str, pem: Pem | None) -> dict[str, str | None]:
    if isinstance(pem, bytes):
        return {f"{key}_data": b2a_base64(pem, newline=False).decode()}
    return {key: expanded(pem)}
