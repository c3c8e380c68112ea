"""Each Python client that a target serves, behind the same few blocking calls."""

import asyncio
import contextlib
import importlib
import importlib.util
import inspect
from functools import partial

REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
REVIEW = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
UPGRADE = {"Connection": "Upgrade", "Upgrade": "websocket"}
ASYNC = ["kubernetes.aio", "kubernetes_asyncio", "async httpx"]
# The official client has had an async half only since long after the oldest that is supported.
if not importlib.util.find_spec("kubernetes.aio"):
    ASYNC.remove("kubernetes.aio")
KINDS = ["kubernetes", "httpx", *ASYNC]


class Refused(Exception):
    """The server's answer was no success. The message is its status."""


async def _done(result):
    return await result if inspect.isawaitable(result) else result


class _Generated:
    def __init__(self, kind, target, options):
        package = kind.removeprefix("default ")
        self._api = importlib.import_module(f"{package}.client")
        if package != kind:
            target.set_default(**options)
            self.client = self._api.CoreV1Api().api_client
        elif package == "kubernetes":
            self.client = target.api_client(**options)
        else:
            self.client = target.async_api_client(self._api.ApiClient, **options)

    async def _call(self, method, *arguments):
        try:
            return await _done(method(*arguments))
        except self._api.ApiException as error:
            raise Refused(error.status or error.reason) from error

    async def namespaces(self, timeout=None):
        method = self._api.CoreV1Api(self.client).list_namespace
        listed = await self._call(partial(method, _request_timeout=timeout))
        return [item.metadata.name for item in listed.items]

    async def config_map(self, name):
        read = self._api.CoreV1Api(self.client).read_namespaced_config_map
        return (await self._call(read, name, "default")).data

    async def review(self):
        create = self._api.AuthenticationV1Api(self.client).create_self_subject_review
        return (
            await self._call(create, self._api.V1SelfSubjectReview())
        ).status.user_info.to_dict()

    async def upgrade(self, url):
        pool = self.client.rest_client.pool_manager
        is_async = hasattr(pool, "ws_connect")
        await _done(pool.ws_connect(url) if is_async else pool.request("GET", url, headers=UPGRADE))

    async def delete(self, url):
        await _done(self.client.rest_client.pool_manager.request("DELETE", url))

    def point_at(self, url):
        self.client.configuration.host = url

    async def close(self):
        await _done(self.client.close())


class _Httpx:
    def __init__(self, kind, target, options):
        make = target.httpx_client if kind == "httpx" else target.async_httpx_client
        self.client = make(**options)

    async def _call(self, method, path, body=None, timeout=None):
        response = await _done(self.client.request(method, path, json=body, timeout=timeout))
        assert "authorization" not in response.request.headers
        if not response.is_success:
            raise Refused(response.status_code) from Exception(response.text)
        return response.json()

    async def namespaces(self, timeout=None):
        listed = await self._call("GET", "/api/v1/namespaces", timeout=timeout)
        return [item["metadata"]["name"] for item in listed["items"]]

    async def config_map(self, name):
        return (await self._call("GET", f"/api/v1/namespaces/default/configmaps/{name}"))["data"]

    async def review(self):
        return (await self._call("POST", REVIEWS, REVIEW))["status"]["userInfo"]

    async def upgrade(self, url):
        await _done(self.client.get(url, headers=UPGRADE))

    async def delete(self, url):
        await _done(self.client.delete(url))

    def point_at(self, url):
        self.client.base_url = url

    async def close(self):
        await _done(getattr(self.client, "aclose", None) and self.client.aclose())
        getattr(self.client, "close", list)()


class Caller:
    """Runs the coroutines of `calls` to their end, on one event loop."""

    def __init__(self, calls, loop):
        self.calls, self.run = calls, loop.run_until_complete

    def __getattr__(self, name):
        return lambda *arguments: self.run(_done(getattr(self.calls, name)(*arguments)))


@contextlib.contextmanager
def connecting(kind):
    """Gives a function that makes a `Caller` of this kind for a target.

    A kind such as `default kubernetes` gets its client through `set_default()`.
    """
    loop, callers = asyncio.new_event_loop(), []

    async def make(target, options):
        return (_Httpx if "httpx" in kind else _Generated)(kind, target, options)

    def connect(target, **options):
        callers.append(Caller(loop.run_until_complete(make(target, options)), loop))
        return callers[-1]

    with contextlib.closing(loop):
        try:
            yield connect
        finally:
            for caller in callers:
                caller.close()
            loop.run_until_complete(loop.shutdown_default_executor())


def forget_defaults():
    """Undoes `set_default()`."""
    for package in (it for it in KINDS if "httpx" not in it):
        importlib.import_module(f"{package}.client").Configuration.set_default(None)
