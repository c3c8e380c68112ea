"""Generated models with hostile strings survive our emitter and then kubectl's reader."""

import base64
import json
import random

import pytest

WORDS = "y No ON null ~ 0 08 0x1F 0b-1 1_0 1e3 . .inf 1:30 2024-01-01 << --- ... a/b é 😀"
PIECES = [
    *WORDS.split(),
    *"-?:,[]{}#&*!|>'\"%@`\\+ \t\n\r\0\x1b\x7f\x85\xa0\u2028\u2029\ufeff\ufffd\uffff\U0010ffff",
    *[": ", " #", "- ", "\r\n", "word " * 30, "k" * 1100],
]


def model(seed):
    choose = random.Random(seed)

    def text():
        return "".join(choose.choices(PIECES, k=choose.choice([1, 1, 2, 3, 6])))

    def texts():
        return [text() for _ in range(choose.randint(1, 3))]

    def keys():
        # Neither program reads a JSON key of over 1,024 characters.
        return [key[:150] for key in texts()]

    def data():
        return base64.b64encode(choose.randbytes(choose.choice([1, 2, 3, 3, 40]))).decode()

    def value(depth=2):
        scalars = [text(), choose.randint(-(2**53), 2**53), choose.uniform(-9, 9), True, [], {}]
        if depth == 0 or choose.random() < 0.4:
            return choose.choice(scalars)
        return choose.choice([{key: value(depth - 1) for key in keys()}, [value(depth - 1), None]])

    def named(kind, body, count):
        names = sorted({text() for _ in range(count)}, key=str.encode)
        return [{"name": name, kind: body()} for name in names]

    def fields(names):
        return {name: text() for name in names.split()}

    def cluster():
        rest = {"certificate-authority-data": data(), "extensions": named("extension", value, 2)}
        return fields("server tls-server-name certificate-authority proxy-url") | rest

    def user():
        plugin = fields("command apiVersion installHint interactiveMode")
        plugin |= {"args": texts(), "env": [fields("name value")], "provideClusterInfo": True}
        return fields(
            "client-certificate client-key token tokenFile as as-uid username password"
        ) | {
            "client-key-data": data(),
            "as-groups": texts(),
            "as-user-extra": {key: texts() for key in keys()},
            "auth-provider": {"name": text(), "config": {key: text() for key in keys()}},
            "exec": plugin,
        }

    return {
        "kind": "Config",
        "apiVersion": "v1",
        "clusters": named("cluster", cluster, 20),
        "users": named("user", user, 20),
        "contexts": named("context", lambda: fields("cluster user namespace"), 20),
        "current-context": text(),
    }


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("form", ["yaml", "json"])
def test_kubectl_reads_back_what_we_write(kubeconf, kubectl, tmp_path, seed, form):
    config = model(seed)
    view = ("view", "--raw", "--kubeconfig")
    written = kubeconf(*view, "-", "-o", form, input=json.dumps(config)).stdout
    (tmp_path / "written").write_text(written, encoding="utf-8")
    assert kubectl.json("config", *view, "written") == config
    assert kubeconf.json(*view, "written") == config


def test_a_long_key_survives_as_yaml(kubeconf, kubectl, tmp_path):
    key = "k" * 2000
    text = f"extensions:\n- extension:\n    ? {key}\n    : [a]\n"
    (tmp_path / "written").write_text(
        kubeconf("view", "--raw", "--kubeconfig=-", input=text).stdout
    )
    shown = kubectl.json("config", "view", "--kubeconfig=written")
    assert shown["extensions"][0]["extension"] == {key: ["a"]}
