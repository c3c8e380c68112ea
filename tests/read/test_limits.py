"""Large files load, and input past a limit is refused within a gibibyte."""

import base64
import resource
import subprocess
import sys

import pytest


def within_a_gibibyte():
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def doubling(first, repeat, levels=40):
    lines = [f"a{n}: &a{n} {repeat.replace('@', f'*a{n - 1}')}" for n in range(1, levels)]
    return "\n".join([f"a0: &a0 {first}", *lines])


KEYS = "{" + ", ".join(f"k{n}: 1" for n in range(5000)) + "}"
BOMBS = {
    "aliases": (doubling("[a]", "[@, @]"), "aliases expand"),
    "merges": (doubling("{a: b}", "{<<: [@, @]}"), "aliases expand"),
    "wide merges": (f"a: &a {KEYS}\nb:\n" + "- <<: *a\n" * 5000, "aliases expand"),
    "long text": (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 15_000}]", "aliases expand"),
    "tiny values": ("[" + "a," * 4_000_000, "limit of 2000000 values"),
    "anchors": ("- &a b\n" * 200_000, "limit of 100000 anchors"),
    "brackets": ("[" * 1_000_000, "nest deeper"),
    "braces": ("{a: " * 1_000_000, "nest deeper"),
    "dashes": ("- " * 1_000_000, "nest deeper"),
    "indentation": ("".join(f"{' ' * n}a:\n" for n in range(2000)), "nest deeper"),
    "nesting by alias": (doubling("a", "[@]", 2000), "nest deeper"),
}
READERS = ["view --kubeconfig", "resolve --provider-block"]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("bomb", BOMBS)
def test_bombs_are_refused(kubeconf, tmp_path, reader, bomb):
    text, cause = BOMBS[bomb]
    (tmp_path / "bomb").write_text(text)
    message = kubeconf(*reader.split(), "bomb", code=1, preexec_fn=within_a_gibibyte).stderr
    assert cause in message and "bomb:" in message


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("path", ["huge", "/dev/zero", "-"])
def test_huge_and_endless_input_is_refused(kubeconf, tmp_path, reader, path):
    with open(tmp_path / "huge", "wb") as sparse:
        sparse.truncate(8 << 30)
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        options = {"input": None, "stdin": endless.stdout, "preexec_fn": within_a_gibibyte}
        message = kubeconf(*reader.split(), path, code=1, **options).stderr
    assert "larger than the limit of 128 MiB" in message


@pytest.mark.parametrize("form", ['{{"{}": 1}}', 'users: []\n"{}": 1\n'])
def test_a_long_key_is_refused_as_by_kubectl(kubeconf, kubectl, tmp_path, form):
    for length, code in ((1022, 0), (1023, 1)):
        (tmp_path / "long").write_text(form.format("k" * length))
        kubectl("config", "view", "--kubeconfig=long", code=code)
        message = kubeconf("view", "--kubeconfig=long", code=code).stderr
    assert "at most 1,024 characters" in message


def test_ten_thousand_contexts_in_100_mb_load(kubeconf, tmp_path):
    data, count = base64.b64encode(bytes(7500)).decode(), 10_000
    cluster = "- name: c{0}\n  cluster:\n    server: https://h{0}\n    certificate-authority-data: "
    context = "- name: x{0}\n  context:\n    cluster: c{0}\n"
    with open(tmp_path / "large", "w") as file:
        file.writelines(["clusters:\n", *(f"{cluster.format(n)}{data}\n" for n in range(count))])
        file.writelines(["contexts:\n", *map(context.format, range(count))])
        assert file.tell() > 100_000_000
    flags = ["--kubeconfig=large", "--context=x9999"]
    settings = kubeconf.json("resolve", *flags, preexec_fn=within_a_gibibyte, timeout=900)
    assert settings["server"] == "https://h9999"
    (tmp_path / "large").unlink()
