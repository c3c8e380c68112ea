"""`cfssl serve` and `multirootca`."""

import contextlib
import json

from peers.programs import Program, find, free_port, listening

AUTH_KEY = "00112233445566778899aabbccddeeff"
CLIENT_USAGES = ["signing", "key encipherment", "client auth"]


class Cfssl:
    """A signer for `ca`, which is anything with `cert` and `key` paths.

    The default profile lasts `expiry`, `short` lasts an hour, and `server` lacks client auth.
    With `tls`, a server's certificate and key, it serves https.
    """

    LABEL = "corp"

    def __init__(self, folder, ca, expiry="672h", tls=None):
        self.folder, self.ca, self.port = folder, ca, free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self._tls = ["-tls-cert", tls.cert, "-tls-key", tls.key] if tls else []
        self.auth_key_file = folder / "cfssl.key"
        self.auth_key_file.write_text(AUTH_KEY + "\n")
        default = {"expiry": expiry, "usages": CLIENT_USAGES, "auth_key": "k"}
        profiles = {
            "short": default | {"expiry": "1h"},
            "server": default | {"usages": ["signing", "server auth"]},
        }
        config = {
            "auth_keys": {"k": {"type": "standard", "key": AUTH_KEY}},
            "signing": {"default": default, "profiles": profiles},
        }
        self._config = folder / f"cfssl-{self.port}.json"
        self._config.write_text(json.dumps(config))

    def serve(self, mutual_tls_ca=None):
        """Run `cfssl serve`, which signs for any label, for the length of a `with` block."""
        flags = ["-ca", self.ca.cert, "-ca-key", self.ca.key, "-config", self._config]
        flags += ["-mutual-tls-ca", mutual_tls_ca] if mutual_tls_ca else []
        return self._running("cfssl", "serve", "-address", "127.0.0.1", "-port", self.port, *flags)

    def multirootca(self, **more_cas):
        """Run `multirootca`, with `ca` under LABEL and each of `more_cas` under its name."""
        roots = self.folder / f"roots-{self.port}.conf"
        roots.write_text(
            "".join(
                f"[ {label} ]\nprivate = file://{ca.key}\ncertificate = {ca.cert}\n"
                f"config = {self._config}\n"
                for label, ca in ({self.LABEL: self.ca} | more_cas).items()
            )
        )
        address = f"127.0.0.1:{self.port}"
        return self._running("multirootca", "-a", address, "-roots", roots, "-l", self.LABEL)

    @contextlib.contextmanager
    def _running(self, name, *args):
        with Program(find(name), self.folder).serving(*args, *self._tls) as process:
            listening(process, self.port, self.folder / f"{name}.log")
            yield self
