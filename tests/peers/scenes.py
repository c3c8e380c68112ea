"""What the reader of a page has before its first example. A page asks with <!-- needs: NAME -->."""

import re
import shutil

from peers.controllers import csr_signer
from peers.pages import EXAMPLE_SERVER


class Scene:
    def __init__(self, folder, env, fixture, stack):
        self.folder, self.env, self.fixture, self.stack = folder, env, fixture, stack
        # The page's addresses and paths, each with what stands for it in this test.
        self.places = {}

    def on_this_host(self, text):
        if not self.places:
            return text
        pattern = "|".join(map(re.escape, self.places))
        return re.sub(pattern, lambda found: str(self.places[found[0]]), text)


def apiserver(scene):
    """The server that all tests share, with `ca.crt`, `ca.key` and `admin.config`."""
    server = scene.fixture("apiserver")
    scene.places[EXAMPLE_SERVER] = server.url
    for file in (server.ca.cert, server.ca.key, server.admin_config):
        shutil.copy(file, scene.folder)


def signer(scene):
    """That server signs CertificateSigningRequests."""
    scene.stack.enter_context(csr_signer(scene.fixture("apiserver")))
