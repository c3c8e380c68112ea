import base64
import json
import stat
from pathlib import Path

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import serialization

from peers.certificates import Authority


class Fleet:
    """An inventory that a test edits as `self.inventory`, and its output folder."""

    def __init__(self, kubeconf, folder):
        self.kubeconf, self.folder, self.out = kubeconf, folder, folder / "out"
        # No run may try to sign in while the inventory names a host that no test has started.
        self.offline = True
        self.ca = Authority(folder)
        self.issuer = {"local": {"cert": "ca.crt", "key": "ca.key"}}
        self.cluster = {"group": "main", "server": "https://east.test:6443", "issuer": "prod"}
        self.services = {"shop": {"usernames": [{"name": "shop"}, {"name": "shop-deploy"}]}}
        self.inventory = {
            "version": 1,
            "output_dir": "out",
            "rbac_groups": [
                {"users": ["*"], "add": ["view"]},
                {"users": ["*-deploy"], "add": ["deploy"]},
            ],
            "issuers": {"prod": self.issuer},
            "clusters": {"east": self.cluster},
            "services": {"main": self.services},
        }

    def use(self, apiserver):
        self.offline = False
        self.issuer["local"] = {"cert": str(apiserver.ca.cert), "key": str(apiserver.ca.key)}
        self.cluster |= {"server": apiserver.url, "ca": str(apiserver.ca.cert)}

    def save(self):
        (self.folder / "inventory.json").write_text(json.dumps(self.inventory, indent=1))
        return "inventory.json"

    def arguments(self, command, flags):
        offline = self.offline and command in ("plan", "apply")
        return [command, self.save(), *flags, *["--offline"] * offline]

    def run(self, command, *flags, **options):
        return self.kubeconf(*self.arguments(command, flags), **options)

    def report(self, command, *flags, **options):
        return self.kubeconf.json(*self.arguments(command, flags), **options)

    def apply(self, *flags):
        """Apply, checking that plan agreed and nothing is left. Gives each file's change."""
        before = self.snapshot()
        plan = self.report("plan", *flags)
        assert self.snapshot() == before
        assert self.report("apply", *flags) == plan
        self.run("plan", "--check", *(flag for flag in flags if "--rotate-key" not in flag))
        return {
            str(Path(change["path"]).relative_to(self.out)): (change["action"], change["reason"])
            for change in plan["changes"]
        }

    def refused(self, *flags):
        """The message of an apply that must fail and touch nothing."""
        before = self.snapshot()
        message = self.run("apply", *flags, code=1).stderr
        assert self.snapshot() == before
        return message

    def held(self, *flags):
        """The message of an apply that must fail and leave each kubeconfig, key and token alone."""
        before = self.contents()
        message = self.run("apply", *flags, code=1).stderr
        assert self.contents() == before
        return message

    def contents(self):
        files = (file for file in self.files() if not file.startswith("ca/"))
        return {file: (self.out / file).read_bytes() for file in files}

    def orphans(self):
        return {str(Path(path).relative_to(self.out)) for path in self.report("apply")["orphans"]}

    def snapshot(self):
        paths = [self.out, *self.out.rglob("*")] if self.out.exists() else []
        return {path: (path.lstat().st_ino, path.lstat().st_ctime_ns) for path in paths}

    def files(self):
        paths = (path for path in self.out.rglob("*") if not path.is_dir())
        names = {str(path.relative_to(self.out)) for path in paths}
        return names - {".kubeconf-lock", ".kubeconf-state.json"}

    @staticmethod
    def files_of(user):
        return {f"{user}-east.config", f"pki/prod__{user}.pem", f"pki/prod__{user}-key.pem"}

    def mode(self, file):
        return stat.S_IMODE((self.out / file).stat().st_mode)

    def config(self, file):
        return yaml.load((self.out / file).read_text(), yaml.CSafeLoader)

    def user(self, file):
        return self.config(file)["users"][0]["user"]

    def login(self, file):
        """The certificate that a kubeconfig logs in with, and its key's PEM; they must match."""
        user = self.user(file)
        certificate, key = (
            Path(user[name]).read_bytes()
            if name in user
            else base64.b64decode(user[f"{name}-data"])
            for name in ("client-certificate", "client-key")
        )
        certificate = x509.load_pem_x509_certificate(certificate)
        public_key = serialization.load_pem_private_key(key, None).public_key()
        assert certificate.public_key() == public_key
        return certificate, key


@pytest.fixture
def fleet(kubeconf, tmp_path):
    return Fleet(kubeconf, tmp_path)


@pytest.fixture(params=[True, False], ids=["embedded", "by-path"])
def embed(request, fleet):
    fleet.inventory["embed"] = request.param
    return request.param


@pytest.fixture
def whoami(kubectl, fleet):
    """The user and groups that the API server takes a file of the output folder for."""

    def whoami(file):
        review = kubectl.json("--kubeconfig", fleet.out / file, "auth", "whoami")
        user = review["status"]["userInfo"]
        return user["username"], set(user["groups"]) - {"system:authenticated"}

    return whoami
