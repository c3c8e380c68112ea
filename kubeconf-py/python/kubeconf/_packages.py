"""The three generated Kubernetes clients, any of which may be missing."""

import os
from importlib.util import find_spec

BLOCKING, OFFICIAL, COMMUNITY = "kubernetes", "kubernetes.aio", "kubernetes_asyncio"
ASYNC = (OFFICIAL, COMMUNITY)
# These say nothing of which package the program uses.
imported_for_default: set[str] = set()

# Each async client makes an SSL context, even if it will use none. Given no CA file, it would
# spend many milliseconds on loading the system's.
NO_CA = os.path.join(os.path.dirname(__file__), "_no_ca.pem")


def is_installed(package: str) -> bool:
    return bool(find_spec(package.partition(".")[0]) and find_spec(package))
