"""Generated files, variables and flags: `resolve` must predict the request that kubectl sends.

KUBECONF_TEST_CASES and KUBECONF_TEST_SEED choose the cases; `pytest -s` prints their tally.
"""

import base64
import collections
import json
import os
import random
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec

from peers.certificates import Authority
from peers.programs import Program

COUNT = int(os.environ.get("KUBECONF_TEST_CASES", 300))
SEED = os.environ.get("KUBECONF_TEST_SEED", "1")
HALVES = ["client-key", "password"]
FILES = ["home/.kube/config", "a.yaml", "east/config", "east/deep/b.json"]
TIMEOUTS = {"0": None, "": None, "45": "45s", "1m30s": "1m30s", "50.5s": "50.5s", "1d": None}
PLUGIN = """#!/bin/sh
printf '{"apiVersion": "%s", "kind": "ExecCredential", "status": {"token": "%s"}}' "$1" "$WHO"
"""


def encoded(data):
    return base64.b64encode(data).decode()


class Material:
    """Certificates for every case. They share one key, so that any pair of them matches."""

    def __init__(self, recorder, folder):
        key = ec.generate_private_key(ec.SECP256R1())
        pairs = [recorder.authority.client(f"holder-{n}", key=key) for n in range(len(FILES) + 2)]
        self.certificates = [pair.cert.read_bytes() for pair in pairs]
        self.key = pairs[0].key.read_bytes()
        self.ca = recorder.authority.cert.read_bytes()
        self.other_ca = Authority(folder, "other").cert.read_bytes()


class Case:
    def __init__(self, number, folder, recorder, material):
        self.random = random.Random(f"{SEED}/{number}")
        self.folder, self.recorder, self.material = folder, recorder, material
        self.configs = {name: self.config() for name in FILES if self.chance(0.9)}
        self.flags = self.some_flags()
        self.env = {"KUBERNETES_MASTER": self.pick(recorder.http[1], recorder.https[2])}
        self.listed = FILES[:1]
        if self.chance(0.75):
            self.listed = self.random.choices([*FILES, "", "gone"], k=self.pick(1, 2, 3, 4, 5))
            spelled = [name and self.pick(name, f"./{name}", folder / name) for name in self.listed]
            self.env["KUBECONFIG"] = ":".join(map(str, spelled))
            self.listed = self.listed if self.env["KUBECONFIG"] else FILES[:1]
        if "kubeconfig" in self.flags:
            self.listed = [self.flags["kubeconfig"]]
        self.give_contexts_names_of_their_own()

    def chance(self, share):
        return self.random.random() < share

    def pick(self, *choices):
        return self.random.choice(choices)

    def some(self, *fields):
        """The (share, key, value) fields that their chance keeps."""
        return {key: value for share, key, value in fields if self.chance(share)}

    def label(self, word):
        return f"{word}-{self.random.randrange(10**6)}"

    def name(self):
        return self.pick("a", "b") if self.chance(0.94) else self.pick("", "c")

    def path(self, name):
        if self.chance(0.03):
            return "gone"
        return self.pick(name, f"./{name}", str(self.folder / "east" / name))

    def server(self):
        https, http = self.pick(*self.recorder.https[:2]), self.recorder.http[0]
        url = https if self.chance(0.85) else self.pick(http, http, http.removeprefix("http://"))
        if self.chance(0.05):
            url = url.replace("://", self.pick("://me:p%40ss@", "://me@"))
        return url + (
            self.pick("/", "/k8s/c-1", "/k8s/", "/p?x=1", "/#/a") if self.chance(0.2) else ""
        )

    def cluster(self):
        ca = self.material.ca if self.chance(0.95) else self.material.other_ca
        trust = [
            ("certificate-authority", self.path("ca.crt")),
            ("certificate-authority-data", encoded(ca)),
            ("insecure-skip-tls-verify", True),
        ]
        return dict(self.random.sample(trust, self.pick(*[1] * 30, 0, 2))) | self.some(
            (0.98, "server", self.server()),
            (0.3, "tls-server-name", self.pick("one.test", "two.test", "")),
            (0.1, "proxy-url", self.pick(*[self.recorder.proxy] * 9, "ftp://127.0.0.1:1")),
            (0.1, "disable-compression", self.chance(0.8)),
        )

    def credentials(self):
        version = "client.authentication.k8s.io/" + self.pick(*["v1", "v1beta1"] * 6, "v1alpha1")
        plugin = {"apiVersion": version, "command": self.pick("./plugin", "bin/../plugin")}
        plugin |= {"args": [version], "env": [{"name": "WHO", "value": self.label("plugin")}]}
        plugin |= self.some((0.9, "interactiveMode", self.pick("Never", "IfAvailable")))
        claims = json.dumps({"exp": self.pick(4e9, 4e9, 4e9, 1e9), "sub": self.label("me")})
        claims = base64.urlsafe_b64encode(claims.encode()).decode().rstrip("=")
        oidc = {"idp-issuer-url": self.recorder.https[0], "id-token": f"e30.{claims}.c2ln"}
        certificate = self.pick(
            ("client-certificate", self.path("client.crt")),
            ("client-certificate-data", encoded(self.pick(*self.material.certificates))),
        )
        key = self.pick(
            ("client-key", self.path("client.key")), ("client-key-data", encoded(self.material.key))
        )
        return self.pick(
            *[{"token": self.label("token")}] * 3,
            *[self.some((0.97, *certificate), (0.97, *key))] * 3,
            {"tokenFile": self.path("token")},
            self.some((0.9, "username", self.label("name")), (0.9, "password", "p:w d")),
            {"exec": plugin},
            {
                "auth-provider": {
                    "name": "oidc",
                    "config": oidc | self.some((0.9, "client-id", "k")),
                }
            },
        )

    def user(self):
        user = {}
        for _ in range(self.pick(*[1] * 12, *[2] * 5, 3, 0)):
            user |= self.credentials()
        if self.chance(0.2):
            user |= self.some(
                (0.9, "as", self.label("as")),
                (0.4, "as-uid", self.label("uid")),
                (0.4, "as-groups", [self.label("group"), "system:all"]),
                (0.3, "as-user-extra", {"scope": ["x", self.label("extra")]}),
            )
        return user

    def context(self):
        return self.some(
            (0.98, "cluster", self.name()),
            (0.95, "user", self.name()),
            (0.5, "namespace", self.label("ns")),
        )

    def config(self):
        config = self.some((0.85, "current-context", self.name()))
        for kind in ("cluster", "user", "context"):
            names = [name for name in "ab" if self.chance(0.93)] + [""] * self.chance(0.1)
            config[f"{kind}s"] = [{"name": name, kind: getattr(self, kind)()} for name in names]
        return config

    def give_contexts_names_of_their_own(self):
        """Then a later file's context can be selected, while earlier files hide its entries."""
        if self.chance(0.15):
            for index, config in enumerate(self.configs.values()):
                for entry in config["contexts"]:
                    entry["name"] += str(index)
            self.flags["context"] = f"{self.name()}{self.random.randrange(len(FILES))}"
            self.flags.pop("kubeconfig", None)
            self.listed = FILES
            self.env["KUBECONFIG"] = ":".join(FILES)

    def some_flags(self):
        pair = {"client-certificate": self.path("client.crt"), "client-key": "client.key"}
        return self.some(
            (0.15, "kubeconfig", self.pick(*FILES)),
            *((0.12, kind, self.name()) for kind in ("context", "cluster", "user")),
            (0.25, "namespace", self.pick(self.label("flag"), "")),
            (0.15, "server", self.server()),
            (0.1, "tls-server-name", "two.test"),
            (0.1, "certificate-authority", self.path("ca.crt")),
            (0.1, "insecure-skip-tls-verify", self.pick("true", "true", "false")),
            (0.05, "disable-compression", self.pick("true", "false")),
            (0.15, "token", self.pick(*[self.label("flag")] * 5, "")),
            (0.03, "username", "flag"),
            (0.02, "password", "flag"),
            (0.12, "as", self.label("flag")),
            (0.02, "as-uid", "flag"),
            (0.03, "as-group", "flag,with-comma"),
            (0.1, "request-timeout", self.pick(*TIMEOUTS)),
        ) | (self.some(*((0.85, *flag) for flag in pair.items())) if self.chance(0.1) else {})

    def write(self):
        """Each folder has its own files under the same names, so a wrong base folder shows."""
        for index, name in enumerate(FILES):
            file = self.folder / name
            file.parent.mkdir(parents=True, exist_ok=True)
            (file.parent / "ca.crt").write_bytes(self.material.ca)
            (file.parent / "client.crt").write_bytes(self.material.certificates[index])
            (file.parent / "client.key").write_bytes(self.material.key)
            (file.parent / "token").write_text(f" file-{index}\n")
            if not (file.parent / "plugin").exists():
                (file.parent / "plugin").symlink_to(self.folder.parent / f"plugin-{index}")
            if name in self.configs:
                as_json = name.endswith("json")
                file.write_text((json.dumps if as_json else dump_yaml)(self.configs[name]))

    def arguments(self):
        return [f"--{flag}={value}" for flag, value in self.flags.items()]

    def selected(self, kind):
        """The name and body of the selected entry; the body is None if there is no such entry."""
        configs = [self.configs[name] for name in self.listed if name in self.configs]
        if kind == "context":
            name = next(filter(None, (config.get("current-context") for config in configs)), "")
        else:
            name = (self.selected("context")[1] or {}).get(kind, "")
        name = self.flags.get(kind) or name
        entries = (entry for config in configs for entry in config[f"{kind}s"])
        return name, next((entry[kind] for entry in entries if entry["name"] == name), None)


def dump_yaml(value):
    return yaml.dump(value, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))


def pem(settings, key):
    if key in settings:
        return Path(settings[key]).read_bytes()
    return base64.b64decode(settings.get(f"{key}-data", ""))


def request_for(settings, material):
    """The request that these settings describe; None if the server would not be trusted."""
    is_trusted = pem(settings, "certificate-authority") == material.ca
    is_verified = (
        settings["server"].startswith("https") and "insecure-skip-tls-verify" not in settings
    )
    if is_verified and not is_trusted:
        return None
    authorization = holder = None
    if "token" in settings:
        authorization = f"Bearer {settings['token']}"
    if "username" in settings:
        assert not authorization
        login = f"{settings['username']}:{settings.get('password', '')}"
        authorization = f"Basic {encoded(login.encode())}"
    if certificate := pem(settings, "client-certificate"):
        assert pem(settings, "client-key") == material.key
        holder = x509.load_pem_x509_certificate(certificate).subject.rfc4514_string()[3:]
    impersonation = {
        "user": "as" in settings and [settings["as"]],
        "uid": "as-uid" in settings and [settings["as-uid"]],
        "group": settings.get("as-groups"),
    } | {f"extra-{key}": values for key, values in settings.get("as-user-extra", {}).items()}
    return {
        "server": settings["server"].rstrip("/"),
        "namespace": settings["namespace"],
        "authorization": authorization,
        "certificate": holder,
        "server-name": settings.get("tls-server-name"),
        "impersonation": {f"impersonate-{key}": it for key, it in impersonation.items() if it},
        "timeout": {"90s": "1m30s"}.get(timeout := settings.get("request-timeout"), timeout),
        "compression": not settings.get("disable-compression"),
        "proxied": "proxy-url" in settings,
    }


def given_credentials(case):
    """The flags that replace the credentials of the file."""
    given = {flag for flag in ("token", "username", "client-certificate") if case.flags.get(flag)}
    return given | ({"server"} if "@" in case.flags.get("server", "") else set())


def displaced(case):
    """Each field that the flags take from the selected user, with the rule that does so."""
    user, given = case.selected("user")[1] or {}, given_credentials(case)
    pair = ["client-certificate", "client-key"]
    if given:
        fields = ["token", "tokenFile", "username", "password", "exec", "auth-provider"]
        if "client-certificate" not in given:
            fields += [*pair, *(f"{key}-data" for key in pair)]
        yield from ((user, field, "a credential replaces the file's") for field in fields)
    for flag in filter(case.flags.get, pair):
        yield user, f"{flag}-data", "a flag replaces data (1.35)"
    if case.flags.get("as") and user.get("as"):
        for field in ("as-uid", "as-groups", "as-user-extra"):
            yield user, field, "--as replaces the impersonation"


def is_mismatched(case, kind):
    """Whether an earlier file, which has a use for its own, hides the context's cluster or user."""
    context_name, context = case.selected("context")
    configs = [case.configs[name] for name in case.listed if name in case.configs]

    def defines(config, kind, name):
        return any(entry["name"] == name for entry in config[f"{kind}s"])

    name = context.get(kind, "")
    own = next(config for config in configs if defines(config, "context", context_name))
    winner = next(config for config in configs if defines(config, kind, name))
    is_used = any(it["context"].get(kind, "") == name for it in winner["contexts"])
    return not case.flags.get(kind) and defines(own, kind, name) and winner is not own and is_used


def intended_refusal(case, message):
    """Which intended difference explains that only kubeconf refuses; None if none does."""
    for kind in ("cluster", "user"):
        name, body = case.selected(kind)
        if name and body is None and f'no {kind} named "{name}"' in message:
            return f"dangling {kind}"
        if f'its {kind} "{name}" at' in message and is_mismatched(case, kind):
            return f"hidden {kind}"
    if case.flags.get("token") == "" and "--token is empty" in message:
        return "empty credential"
    if any(flag in case.flags and f"--{flag} is given, but" in message for flag in HALVES):
        return "half a credential"
    cluster = case.selected("cluster")[1]
    server = case.flags.get("server") or (cluster or {}).get("server")
    if cluster is not None and not server and "there is no server" in message:
        return "cluster without a server"
    if server and "://" not in server and "has no scheme" in message:
        return "no scheme"
    return None


def compare(number, root, programs, recorder, material):
    """Gives what became of one case: its outcome, and the intended differences that it met."""
    folder = root / str(number)
    folder.mkdir()
    case = Case(number, folder, recorder, material)
    kubeconf, kubectl = (Program(program.path, folder) for program in programs)

    def ours():
        arguments = ["resolve", "--raw", "--run-plugin", "-o", "json", *case.arguments()]
        done = kubeconf(*arguments, env=case.env, code=None)
        return done.returncode == 0 and json.loads(done.stdout), done.stderr

    def theirs():
        return recorder.probe(kubectl, *case.arguments(), name=f"n{number}", env=case.env)

    case.write()
    settings, message = ours()
    notes = []
    # Where a flag displaces a field only in kubeconf, kubectl gets the file without that field.
    for entry, field, note in displaced(case):
        if entry.pop(field, None):
            notes.append(note)
    cluster = case.selected("cluster")[1] or {}
    if (
        given_credentials(case)
        and not case.flags.get("server")
        and "@" in cluster.get("server", "")
    ):
        cluster["server"] = re.sub("//.*@", "//", cluster["server"])
        notes.append("a credential replaces the file's")
    if notes:
        case.write()
    request, their_message = theirs()
    if settings and "Please enter Username" in their_message:
        assert not {"token", "client-certificate", "client-certificate-data"} & set(settings)
        notes.append("kubectl prompts")
        case.flags["username"] = "prompted"
        (case.selected("user")[1] or {}).pop("password", None)
        case.write()
        (settings, message), (request, their_message) = ours(), theirs()

    expected = request_for(settings, material) if settings else None
    if settings and not expected:
        outcome = "both distrust the server" if "x509:" in their_message else None
    elif expected == request:
        outcome = "same request" if request else "both refuse"
    else:
        outcome = None if settings else intended_refusal(case, message)
    if outcome is None:
        details = [folder, case.env, *case.arguments(), expected, request, message, their_message]
        return ["unexplained", "\n  ".join(map(str, details))]
    shutil.rmtree(folder)
    return [outcome, *(f"(also) {note}" for note in set(notes))]


def test_resolve_predicts_the_request_of_kubectl(kubeconf, kubectl, recorder, tmp_path):
    material = Material(recorder, tmp_path)
    for index in range(len(FILES)):
        plugin = tmp_path / f"plugin-{index}"
        plugin.write_text(PLUGIN.replace("$WHO", f"$WHO-{index}"))
        plugin.chmod(0o755)
    shared = {"programs": [kubeconf, kubectl], "recorder": recorder, "material": material}
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(partial(compare, root=tmp_path, **shared), range(COUNT)))
    unexplained = [details[0] for outcome, *details in results if outcome == "unexplained"]
    tally = collections.Counter(note for it in results if it[0] != "unexplained" for note in it)
    print(f"\nseed {SEED}, {COUNT} cases:", json.dumps(dict(tally.most_common()), indent=2))
    assert not unexplained, f"{len(unexplained)} differ:\n" + "\n".join(unexplained[:10])
    assert tally["same request"] > COUNT / 3
    assert tally["hidden cluster"] + tally["hidden user"] > COUNT / 100
