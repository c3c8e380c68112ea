"""Prints the seconds that `python_client.py WORK LIBRARY LOADER` takes, as src/client.rs does.

LOADER is `kubeconf`, or `own` for the library's own. Either reads the kubeconfig once in a run.
A LIBRARY that ends in `-default` compares `set_default()` with `load_kube_config()`.
"""

import asyncio
import gc
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

import kubeconf
import yaml

CONTEXTS = [f"c-{number}" for number in range(40)]
WATCHES = 50
REQUESTS = 200
SECONDS = 0.5
LEAST_RUNS = 5


def parsed() -> Any:
    return yaml.load(Path(os.environ["KUBECONFIG"]).read_bytes(), yaml.CSafeLoader)


def with_kubernetes(work: str, is_ours: bool, as_default: bool = False) -> None:
    from kubernetes import client, config, watch

    loaded = kubeconf.load() if is_ours else parsed()

    def connect(context: str) -> Any:
        if as_default:
            if is_ours:
                loaded.resolve(context=context).set_default()
            else:
                config.load_kube_config_from_dict(loaded, context)
            return client.ApiClient()
        if is_ours:
            return loaded.resolve(context=context).api_client()
        return config.new_client_from_config_dict(loaded, context)

    def first_event(_: int) -> object:
        events = watch.Watch().stream(api.list_namespaced_config_map, "small", resource_version="0")
        return next(events), events

    for context in CONTEXTS if work == "contexts" else CONTEXTS[:1]:
        with connect(context) as connection:
            api = client.CoreV1Api(connection)
            if work == "list":
                assert len(api.list_namespaced_config_map("large").items) == 3000
            elif work == "watches":
                with ThreadPoolExecutor(WATCHES) as threads:
                    list(threads.map(first_event, range(WATCHES)))
            else:
                for _ in range(REQUESTS if work == "requests" else 1):
                    api.read_namespace("small")


async def with_kubernetes_asyncio(work: str, is_ours: bool, as_default: bool = False) -> None:
    from kubernetes_asyncio import client, config, watch

    loaded = kubeconf.load() if is_ours else parsed()

    async def connect(context: str) -> Any:
        if as_default:
            if is_ours:
                loaded.resolve(context=context).set_default()
            else:
                await config.load_kube_config_from_dict(loaded, context)
            return client.ApiClient()
        if is_ours:
            return loaded.resolve(context=context).async_api_client()
        return await config.new_client_from_config_dict(loaded, context)

    async def first_event(watching: AsyncExitStack) -> None:
        events = watch.Watch().stream(api.list_namespaced_config_map, "small", resource_version="0")
        await anext(await watching.enter_async_context(events))

    for context in CONTEXTS if work == "contexts" else CONTEXTS[:1]:
        async with await connect(context) as connection, AsyncExitStack() as watching:
            api = client.CoreV1Api(connection)
            if work == "watches":
                await asyncio.gather(*(first_event(watching) for _ in range(WATCHES)))
            elif work == "list":
                assert len((await api.list_namespaced_config_map("large")).items) == 3000
            else:
                for _ in range(REQUESTS if work == "requests" else 1):
                    await api.read_namespace("small")


def with_lightkube(work: str, is_ours: bool) -> None:
    from lightkube import Client, KubeConfig
    from lightkube.config.models import Cluster, User
    from lightkube.resources.core_v1 import ConfigMap, Namespace

    loaded = kubeconf.load() if is_ours else KubeConfig.from_dict(parsed())

    def connect(context: str) -> Any:
        if not is_ours:
            return Client(loaded.get(context))
        target = loaded.resolve(context=context)
        cluster = Cluster(server=target.server, insecure=True)
        address = KubeConfig.from_one(cluster=cluster, user=User())
        return Client(address, transport=target.httpx_transport())

    for context in CONTEXTS if work == "contexts" else CONTEXTS[:1]:
        with connect(context) as api:
            if work == "list":
                assert len(list(api.list(ConfigMap, namespace="large"))) == 3000
            else:
                for _ in range(REQUESTS if work == "requests" else 1):
                    api.get(Namespace, "small")


LIBRARIES: dict[str, Callable[[str, bool], object]] = {
    "kubernetes": with_kubernetes,
    "kubernetes_asyncio": lambda *how: asyncio.run(with_kubernetes_asyncio(*how)),
    "lightkube": with_lightkube,
    "kubernetes-default": lambda *how: with_kubernetes(*how, as_default=True),
    "kubernetes_asyncio-default": lambda *how: asyncio.run(
        with_kubernetes_asyncio(*how, as_default=True)
    ),
}


def main(work: str, library: str, loader: str) -> None:
    def once() -> float:
        # The last run's watches and connections end here, outside the timing.
        gc.collect()
        start = time.perf_counter()
        LIBRARIES[library](work, loader == "kubeconf")
        return time.perf_counter() - start

    # The first run imports the library.
    times = [once()]
    if "ONCE" not in os.environ:
        times = [once()]
        while sum(times) < SECONDS or len(times) < LEAST_RUNS:
            times.append(once())
    print(statistics.median(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
