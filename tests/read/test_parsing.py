"""Both programs read the same text, and must print the same or both refuse it."""

# ruff: noqa: E501, SIM905

import json
import random
import re

import pytest

from peers.fields import known

VIEW = ("view", "--raw", "-o", "json", "--kubeconfig", "config")


def namespace(value):
    return f"contexts:\n- name: a\n  context:\n    namespace: {value}\n"


def extension(value):
    return f"extensions:\n- name: a\n  extension: {value}\n"


def cluster(fields):
    return f"clusters:\n- name: a\n  cluster:\n    {fields}\n"


def user(fields):
    return f"users:\n- name: a\n  user:\n    {fields}\n"


def data(value):
    return cluster(f"certificate-authority-data: {value}")


# fmt: off
SCALARS = """
    y Y n N yes Yes YES yEs no No NO on On ON oN off Off OFF true True TRUE tRue false False FALSE
    ~ null Null NULL nULL 123 0123 089 0o17 0O17 0x1F 0X1f 0b11 -0b11 0b-1 1_000 1_ _1 +1 -1 1e3 1E+3 .5
    5. -.5 +.5 ._5 .5_ .5_5 1_0.5 -_1 1.0 1.50 010 -0 -0.0 0x -0x1F 0x_1 1e 1e-7 1e20 1e21 0.1e3 + . .. ...x
    1:30 1:30:15.5 2024-01-01 2024-01-01T10:00:00Z 2024-1-1t1:2:3Z 1.2.3 123e456 = << 0x1p-2 +inf -nan +infinity
    0xFFFFFFFFFFFFFFFF 0x1FFFFFFFFFFFFFFFF 9223372036854775807 9223372036854775808 123456789012
    18446744073709551615 1e300 -9223372036854775809 0777777777777777777777777
    .inf -.inf +.INF .nan .NaN .Nan -x --x ?x :x x: x:y x#y a,b a[0] a{b} a'b a"b %x @x `x *x &x !x |x >x
"""
TAGGED = [
    *(f"{tag} {value}" for tag in ("!!str", "!custom", "!") for value in ("12", "no", "~", "", "'1'")),
    *("!!int 12", "!!int '12'", "!!int x", "!!float 1", "!!float x", "!!bool 'yes'", "!!bool x"),
    *("!!null ''", "!!null x", "!!binary aGk=", "!!binary '!'", "!!binary /w==", "!!timestamp x"),
    *("!!timestamp 2024-01-01", "!<tag:yaml.org,2002:str> 1", "!!set {a, b}", "!!seq [a]"),
]
QUOTED = [
    *(f'"a\\{escape}b"' for escape in '0abtnvfre "\\N_LP\'qU\t'),
    *('"\\x41\\xe9"', '"\\u00e9"', '"\\U0001F600"', '"\\ud83d"', "'it''s'", "''", '""', "é😀"),
    *('"a\n      b"', '"a\\\n      b"', '"a\nb"', "'a\n\n b'", '"a"#c', "'a'#c", '"a" b', '"a'),
    *("a\n      b", "a\n\n      b", "a\n      - b", "a\n      b: c", "a # c\n      b", "a: b"),
    *(f"{style}\n      a\n       b\n\n      c\n\n" for style in ("|", "|-", "|+", ">", ">-", "|1")),
    *("|", "| # c\n      a", "|#c\n      a", "|\n      a\n     b", "|\n      \ta"),
]
CHARACTERS = "\x00\x01\x08\x0b\x0c\x1a\x1b\x7f\x80\x85\x9f\xa0\u200b\u2028\u2029\ufeff\ufffd\ufffe"
PLAIN = "current-context: a\n"
ANCHORS = "x: &a {server: a, proxy-url: a}\nw: &b {server: b}\nz: &c [*a]\n"
SIMPLE = "apiVersion: v1\nkind: Config\n" + PLAIN + namespace("b")

TEXTS = [
    *(place(value) for value in SCALARS.split() + TAGGED for place in (namespace, extension)),
    *map(namespace, QUOTED),
    *(extension(f"{{{key}: a}}") for key in "yes n 1 010 1.0 1.5 1e3 1e10 .1e-7 .inf ~ [a] {a} '' 2024-01-01 18446744073709551615".split()),
    *(form.format(c) for c in CHARACTERS for form in ("current-context: a{}b\n", 'current-context: "a{}b"\n', "# a{}\n" + PLAIN, PLAIN + "{}", "current-context: a{}\n")),
    # Types.
    *(cluster(f"insecure-skip-tls-verify: {value}") for value in ("yes", "off", "~", '"true"', '""', "1", "[]")),
    *(f"{key}: {value}" for key in ("clusters", "preferences", "current-context", "extensions") for value in ("{}", "[]", "''", "~", "a", "[~]", "[a]", "[[]]", "[{}]")),
    *map(user, ["exec:", "exec: {}", "exec: []", "exec: {args: [~, a]}", "exec: {args: [1]}", "exec: {args: [], env: []}", "exec: {env: [~, {name: A}]}", "exec: {env: [{name: A, value: 1}]}", "exec: {env: {A: b}}"]),
    *(user(f"exec: {{apiVersion: client.authentication.k8s.io/{version}}}") for version in ("v1", "v1beta1", "v1alpha1", "v2")),
    *map(user, ["auth-provider: {}", "auth-provider: {config: {}}", "auth-provider: {config: {a: ~, 1: b}}", "auth-provider: {config: {a: true}}", "as-groups: []", "as-groups: a", "as-user-extra: {a: [], b: [c, ~]}", "as-user-extra: {a: b}", "as-user-extra: {}", "as-user-extra: {a: ~}", "token: {}"]),
    "preferences: {colors: true, extensions: [{name: a, extension: 1}]}",
    # Keys and names.
    *map(cluster, ["Server: a", "server: a\n    server: b", "server: 1\n    server: b", "server: a\n    server:", "other: .inf", "other: .inf\n    other: 1", "other: {~: a}", "$origin: a", "? server\n    : a", "'server': a", "server : a", "server:a"]),
    "users: [{name: a}]\nusers: [{name: b}]",
    *(f"{kind}: [{first}, {second}]" for kind in ("users", "extensions") for first, second in [("{name: a}", "{name: a}"), ("{name: a}", "{name: A}"), ("~", "{}"), ("{name: a, extension: 1}", "{name: a}"), ("{name: a}", "{name: a, extension: 1}")]),
    "users: [{name: b}, {name: a10}, {name: a2}, {name: B}, {name: é}, {user: {token: a}}]",
    *(f"{key}: {value}" for key in ("kind", "Kind", "apiVersion", "APIVERSION") for value in ("Config", "config", "v1", "v2", "''", "~", "1", "[]", "Pod")),
    "kind: Config\nKind: Pod", "kind: Pod\nKind: Config", "Kind: Pod\nkind: Config", "kind: ''\nKind: Pod",
    # Anchors.
    *(ANCHORS + cluster(fields) for fields in ("<<: *a", "server: c\n    <<: *a", "<<: *a\n    server: c", "<<: [*b, *a]", "<<: *a\n    <<: *b", "'<<': *a", "<<: *c", "<<: a", "<<:", "<<: []", "<<: {server: d}", "<<: *d", "!!merge <<: *a", "server: *a")),
    "x: &a a\ny: &a b\ncurrent-context: *a", "x: &a current-context\n*a : b", "x: &a current-context\n*a: b", "x: &a [*a]", "x: &a.b c\ncurrent-context: *a.b", "x: &a\ncurrent-context: *a",
    # Documents.
    *("", " \n", "# a", "null", "~", "{}", "[]", "a", "''", "1", "- a", "---", "---\n---\n" + PLAIN, "...\n" + PLAIN),
    *(PLAIN + rest for rest in ("---", "...", "---\ncurrent-context: b", "---\n[", "---\n@", "--- @", "...\n@", "... a", "---\n\ta: '", "---a", "----", "EOF", "EOF\n", "%", "%YAML 1.1\n---\n", "---\n\x1b")),
    *(first + PLAIN for first in ("---\n", "--- ", "--- # a\n", "--- !!map\n", "# a\n---\n", "%YAML 1.1\n---\n", "%YAML 1.2\n---\n", "%YAML 1.1\n", "%TAG ! a\n---\n", "%OTHER a\n---\n", "Warning: a\n", "$ cat config\n", "```yaml\n")),
    "  current-context: a\n  users: []", "  current-context: a\nusers: [{name: a}]", " apiVersion: v1\n" + PLAIN, "  current-context: a\n- b",
    # Tabs.
    *("current-context:\ta", "current-context: a\t", "current-context: a\tb", "current-context: a\t# b", "current-context\t: a", "\t" + PLAIN, PLAIN + "\t", PLAIN + "\t\n", "\t\n" + PLAIN, "\t# a\n" + PLAIN, "current-context: 'a'\n\t\n", "current-context:\n\ta", "current-context:\n \ta", "current-context: a\n \tb", "current-context: a\n\tb", "users:\n-\tname: a", "users:\n- name: a\n\tuser: {}", "users:\n\t- name: a", "users:\t\n- name: a", "users:\t[{name:\ta}]"),
    # Flow style and JSON.
    *(f"users: [{item}]" for item in ("{name:a}", "{name: a:b}", "{name: a?b}", "{name: http://a:1/b}", "{name:, user:}", "{name: a, user:{token: b}}", "{name}", "name: a", '{"name":a}', "{'name':'a'}", "{name: a,}", "{name: a},", ",", "{name: a,,}", "{name: a b}", "{name: a#b}", "{name: -}", "{name: :a}", "{name: a:}", "{?name: a}", "{name: a, user:,}", "{name\n : a}", "{name: a}\n", "\n{name: a}")),
    *map(extension, ["{user: u, ?namespace: prod}", "{? a: b}", "{?a}", "{?a:b}", "{omitted value:,}", "{a:}", "{a :,b}", "{a: ,}", '{"a":,}', "{a: ?b}", "{??a: b}", "{?: b}", "{a:[b]}"]),
    "users: []#a", user("exec: {args: [-c, --a=b, -, a]}"), user("exec: {args: [a, -]}"),
    *('{"current-context": "a"}' + rest for rest in ("", "\n", ",", " a", "\na", "}", "\n}", "\n{}", '{"current-context": "b"}', "\n// a", ";", "\n%", "%", "\nusers: []", ": a", "\n'", "\n@", "\n\t\n")),
    '{\n\t"current-context":\t"a",\n\t"users":\t[\n\t\t{"name":"b"},\n\t],\n}', '\t{"current-context":"a"}', '{"current-context"\n:\n"a"}', '{"current-context": "a" // b\n}', '{"current-context": "a" "users": []}', '{"current-context": "a"', '{"Kind": "Config", "users": null}',
    extension('{"%s": 1}' % ("k" * 1100)), extension("{b: [1, {a: ~}], a: '<&>', 10: 1, 9: 2}"),
    # Encodings.
    *(("\ufeff" + SIMPLE).encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le")),
    *(SIMPLE.encode(name) for name in ("utf-16-le", "utf-16-be")),
    *(SIMPLE.replace("\n", end) for end in ("\r\n", "\r", "\r\r\n", "\x85", "\u2028", " \n")),
    SIMPLE.replace("  ", "\xa0\xa0"), "\ufeff", "\ufeff\ufeff" + SIMPLE, "\ufeff\ufeff" + PLAIN, "users: []\n\ufeff" + PLAIN, "# a\n\ufeff" + PLAIN, "---\n\ufeff" + PLAIN, PLAIN + "\ufeff---\ncurrent-context: b\n", ("# é\n" + PLAIN).encode("latin-1"), SIMPLE.encode("utf-16")[:-1], namespace("|\n      a\n      b").replace("\n", "\r\n"),
    # Base64.
    *map(data, ["aGk=", "aGk", "aGl=", "aGk==", "aA==", "aA=", "aA==aA==", "-_-_", "+/+/", "''", "1234", "'1234'", "true", "'===='", '"aG\\r\\nk="', '"aGk=\\n"', '"aA=\\n="', "'aG k='", "' aGk='", "|\n      aGVs\n      bG8=", ">\n      aGVs\n      bG8=", "aGVs\n      bG8=", "!!binary aGk=", "!!binary YUdrPQ==", "DATA+OMITTED", "REDACTED", "{}"]),
]


# docs/reference/differences.md points to these lists. kubectl refuses these, and kubeconf reads them.
ONLY_KUBECONF_READS = [
    *(place(value) for place in (namespace, extension) for value in ("!!int x", "!!float x", "!!bool x", "!!null x", "!!timestamp x")),
    *map(namespace, ['"a\\/b"', '"\\ud83d\\ude00"', "|\n      \ta", "0b-1"]),
    *(f"users: [{item}]" for item in ("{name: a?b}", "{name: :a}", "{name\n : a}")),
    extension("{18446744073709551615: a}"), ANCHORS + cluster("<<: *c"), "x: &a.b c\ncurrent-context: *a.b",
    "...\n" + PLAIN, "%OTHER a\n---\n" + PLAIN, PLAIN + "---\n\x1b", '{"current-context"\n:\n"a"}', '{"current-context": "a"}\n\t\n',
]

# kubectl reads these, and kubeconf refuses them with a message that has the given words.
ONLY_KUBECTL_READS = {
    **{form.format(c): "" for c in "\x85\u2028\u2029" for form in (PLAIN + "{}", "current-context: a{}")},
    **{SIMPLE.replace("\n", c): "" for c in "\x85\u2028"},
    'current-context: "a\x85b"\n': "U+0085 is a line break to kubectl",
    "# a\u2028" + PLAIN: "U+2028 is a line break to kubectl",
    **{f"current-context: a{c}\n": "a line break to kubectl" for c in "\x85\u2028\u2029"},
    **dict.fromkeys([*map(namespace, ['"a"#c', "'a'#c", "|#c\n      a"]), "users: []#a"], "put a space before the #"),
    **dict.fromkeys(["users: [{name: -}]", user("exec: {args: [-c, --a=b, -, a]}"), user("exec: {args: [a, -]}")], "put the - in quotes"),
    **dict.fromkeys([namespace("._5"), namespace(".5_"), extension("{.inf: a}"), cluster("other: .inf\n    other: 1")], "in quotes"),
    **dict.fromkeys(['{"current-context": "a"}}', '{"current-context": "a"}\n}'], "misplaced bracket"),
    **dict.fromkeys(["x: &a current-context\n*a: b", PLAIN + "... a", PLAIN + "%YAML 1.1\n---\n"], "not valid YAML"),
    **dict.fromkeys(map(extension, ["[?a]", "[?a: b]", '{?"a": b}', "[a:, b]", "[a:]", "{a: b:}"]), "in quotes"),
    namespace('"a\\\'b"'): "double each backslash",
    "users: [{name: a:}]": "in quotes",
    user("as-groups: [a,\n\t'b']"): "use spaces",
    data("[104, 105]"): "must be text",
    "apiVersion: __internal": "not a kubeconfig",
}

# Both read these. kubeconf reads the first of each pair as kubectl reads the second.
READ_DIFFERENTLY = {
    "\ufeff\ufeff" + SIMPLE: SIMPLE,
    "# a\n\ufeff" + PLAIN: PLAIN,
    user("as-user-extra: {a: ~}"): user("as-user-extra: {a: []}"),
    **{extension(odd): extension(plain) for odd, plain in [
        ("0b-1", "'0b-1'"), ("._5", "0.5"), (".5_", "0.5"), ("{1e10: a}", "{'10000000000': a}"), ("{.1e-7: a}", "{'0.00000001': a}"),
        ("-9223372036854775809", "-9223372036854775808"),
    ]},
}
# fmt: on

DIFFERENT = {*ONLY_KUBECONF_READS, *ONLY_KUBECTL_READS, *READ_DIFFERENTLY}
SAME = [text for text in TEXTS if text not in DIFFERENT]


def each(texts):
    return pytest.mark.parametrize("text", texts, ids=lambda text: ascii(text)[-70:])


@pytest.fixture
def view(kubeconf, kubectl, tmp_path):
    """Gives what a program prints for a text, as a value, or else its message, as text."""

    def run(program, text):
        (tmp_path / "config").write_bytes(text if isinstance(text, bytes) else text.encode())
        done = program(*["config"] * (program is kubectl), *VIEW, code=None)
        return known(json.loads(done.stdout)) if done.returncode == 0 else done.stderr

    return run


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours == theirs
    else:
        assert re.search(r"/config:\d+: ", str(ours)), theirs


@each(SAME)
def test_same_as_kubectl(kubeconf, kubectl, view, text):
    assert_same(view(kubeconf, text), view(kubectl, text))


@each(ONLY_KUBECONF_READS)
def test_only_kubeconf_reads(kubeconf, kubectl, view, text):
    assert isinstance(view(kubeconf, text), dict)
    assert isinstance(view(kubectl, text), str)


@each(ONLY_KUBECTL_READS)
def test_only_kubectl_reads(kubeconf, kubectl, view, text):
    message = view(kubeconf, text)
    assert isinstance(message, str) and ONLY_KUBECTL_READS[text] in message
    assert isinstance(view(kubectl, text), dict)


@each(READ_DIFFERENTLY)
def test_read_differently(kubeconf, kubectl, view, text):
    assert view(kubectl, text) != view(kubeconf, text) == view(kubectl, READ_DIFFERENTLY[text])


LINES = """\
# A note.
clusters:
  - cluster:
      server: https://a   # Another.
      proxy-url: "b"
    name: c
users:
- name: d
  user:
    as-groups: [e, f]
    exec:
      args:
      - g
      installHint: h
        i
""".splitlines(keepends=True)


def with_stray_tab(number):
    choose, lines = random.Random(number), LINES.copy()
    index = choose.randrange(len(lines))
    if choose.random() < 0.4:
        lines.insert(index + 1, " " * choose.randrange(10) + choose.choice(["\t\n", "\t# a\n"]))
    else:
        at = choose.choice([at for at, c in enumerate(lines[index]) if c in " \n"])
        lines[index] = lines[index][:at] + "\t" + lines[index][at:]
    return "".join(lines)


@pytest.mark.parametrize("number", range(100))
def test_a_stray_tab_matters_where_it_does_to_kubectl(kubeconf, kubectl, view, number):
    text = with_stray_tab(number)
    assert_same(view(kubeconf, text), view(kubectl, text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"```yaml\n{PLAIN}```", "Markdown fence"),
        ("kind:\xa0Config\n" + PLAIN, "no-break space"),
        ('// Exported.\n{\n"kind": "Config"}', "starts with //"),
        ("users:\n\t- name: a", "use spaces"),
        (namespace("\x1b[0ma"), "control character"),
        (namespace("no"), "a boolean; put it in quotes"),
        (data("aGVs\n      bG8="), "write it on one line"),
        (SIMPLE.encode("utf-16-le"), "save the file as UTF-8"),
    ],
)
def test_a_refusal_names_the_cause(kubeconf, view, text, cause):
    assert cause in view(kubeconf, text)
