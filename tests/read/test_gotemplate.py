"""`view -o go-template`, beside kubectl's."""

import pytest

CONFIG = """\
current-context: a
extensions:
- name: tool
  extension: {f: 1.5, l: [1, 2, 3], s: "<é>&", z: null, e: {}, bytes: /w==}
clusters:
- {name: a, cluster: {server: https://a, certificate-authority-data: Y2E=}}
- {name: b, cluster: {server: https://b, insecure-skip-tls-verify: true}}
contexts:
- {name: a, context: {cluster: a, user: u, namespace: web}}
- {name: arn:aws:eks:r:1:cluster/shop, context: {cluster: b, user: v}}
users:
- {name: u, user: {token: hunter2}}
- {name: v, user: {exec: {command: c, args: [--secret, hunter3], apiVersion: v}}}
"""
TOOL = "{{$t := (index .extensions 0).extension}}"
CA = 'index .clusters 0 "cluster" "certificate-authority-data"'
# These have the shapes that public scripts use.
USUAL = [
    '{{ index . "current-context" }}',
    '{{range .contexts}}{{if eq .name "a"}}user: {{printf "%s\\n" .context.user}}{{end}}{{end}}',
    '{{$c := "b" }}{{range .clusters}}{{if eq .name $c}}{{.cluster.server}}{{end}}{{end}}',
    '{{range $_, $c := .clusters}}{{if eq $c.name "a"}}{{index $c.cluster "server"}}{{end}}{{end}}',
    '{{range .clusters}}"{{with index .cluster "certificate-authority-data" }}{{.}}{{end}}"{{end}}',
    '{{index ((index (index .clusters 0) "cluster")) "certificate-authority-data"|base64decode}}',
    '{{range .users}}{{index .user "client-certificate-data"}}{{"\\n"}}{{end}}',
    "{{ range .contexts }}{{ .name | println }}{{ end }}",
    "{{range .users}}{{if .user.exec}}yes{{else}}{{ index .user.token }}{{end}}{{end}}",
    "{{(index .contexts 0).context.namespace}} {{(index .contexts 1).context.namespace}}",
    "{{range $x := .contexts}}{{range $.clusters}}{{if eq .name $x.context.cluster}}"
    "{{.cluster.server}}{{end}}{{end}}{{end}}",
]
UNUSUAL = [
    "plain } { text {",
    " \n",
    "{{.}}",
    "{{.gone}} {{.gone.too}} {{print .gone}} {{eq .gone 1}} {{range .gone}}{{else}}none{{end}}",
    "a {{- /* b */ -}} c {{- 1 -}} \n d {{`\\n`}} {{'a'}} {{0x10}} {{1.5}} {{true}} {{-3}}",
    TOOL + "{{$t}} {{$t.z}} {{len $t.s}} {{eq $t.f 1.5}} {{slice $t.l 1}} {{slice $t.s 0 1}}",
    TOOL + '{{html $t.s}} {{js $t.s}} {{urlquery $t.s}} {{$t.s | printf "%q %[1]x"}}',
    '{{printf "%-8s|%8s|%03d|%.2f|%v|%t|%s" .kind .kind 7 1.0 (index .users 0) true}}',
    '{{printf "%s" (index .users 1).user.exec.args}} {{printf "%d" .kind}} {{printf "%s" .gone}}',
    '{{print 1 2 "a" "b" 3}} {{println}} {{and 1 0}} {{or "" "b"}} {{not 0}} {{"a" | lt "b"}}',
    '{{exists . "users" 0 "user" "token"}} {{exists . "users" 2}} {{exists . "gone" "too"}}',
    TOOL + '{{exists $t "z"}} {{exists $t "e"}} {{exists $t 0}} {{exists $t "s" 0}} {{exists $t}}',
    '{{exists .gone "a"}} {{exists .gone}} {{exists .users "a"}} {{exists .users -1}}',
    "{{range $i := 2}}{{$i}}{{end}}{{range 4}}{{.}}{{end}}",
    "{{range 5}}{{if eq . 1}}{{continue}}{{else if eq . 3}}{{break}}{{end}}{{.}}{{end}}",
    '{{$s := ""}}{{range .users}}{{$s = print $s .name}}{{end}}{{$s}}',
    "{{with .gone}}a{{else with .kind}}{{.}}{{end}}{{range $k, $v := .preferences}}{{$k}}{{end}}",
    '{{define "n"}}<{{.}}>{{end}}{{template "n" .kind}}{{template "n"}}{{block "b" 1}}{{.}}{{end}}',
    '{{define "only"}}a{{end}}',
    '{{base64decode "YQ==\\n"}}{{"" | base64decode}}',
]
FAILING = [
    "",
    "{{",
    "{{}}",
    "{{.kind",
    "{{.current-context}}",
    "{{kind}}",
    "{{if false}}{{json .}}{{end}}",
    "{{range .users}}{{.name}}",
    "{{.kind}}{{end}}after",
    "{{.kind}}{{else}}after",
    "{{if 1}}{{else}}{{else}}{{end}}",
    '{{define "a"}}',
    "{{if false}}{{break}}{{end}}",
    "{{$gone}}",
    '{{template "gone"}}',
    "{{index .users 2}}",
    '{{index .gone "a"}}',
    "{{.users.name}}",
    "{{range .kind}}{{end}}",
    "{{eq .kind 1}}",
    "{{len .gone}}",
    "{{printf .users}}",
    "{{base64decode .gone}}",
    "{{(index .users 0).user.token | base64decode}}",
    "{{exists}}",
    TOOL + "{{eq $t.f 1}}",
]


@pytest.fixture
def view(kubeconf, tmp_path):
    (tmp_path / "config").write_text(CONFIG)
    return lambda *flags, **options: kubeconf("view", "--kubeconfig=config", *flags, **options)


@pytest.fixture
def both(view, kubectl):
    """The exit code and output of each, where kubectl's output on failure counts for nothing."""

    def both(*flags):
        ours = view("--raw", *flags, code=None)
        theirs = kubectl("config", "view", "--raw", "--kubeconfig=config", *flags, code=None)
        assert "hunter" not in ours.stderr
        expected = "" if theirs.returncode else theirs.stdout
        return (ours.returncode, ours.stdout), (theirs.returncode, expected)

    return both


@pytest.mark.parametrize("template", USUAL + UNUSUAL)
def test_templates(both, template):
    ours, theirs = both("-o", f"go-template={template}")
    assert (ours, ours[0]) == (theirs, 0)


@pytest.mark.parametrize("template", FAILING)
def test_mistakes(both, template):
    assert both("-o", f"go-template={template}") == ((1, ""), (1, ""))


@pytest.mark.parametrize(
    ("template", "code"), [("{{.gone}}", 1), ('{{index . "gone"}}{{exists . "gone"}}', 0)]
)
def test_required_keys(both, template, code):
    ours, theirs = both("--template", template, "--allow-missing-template-keys=false")
    assert (ours, ours[0]) == (theirs, code)


@pytest.mark.parametrize(
    "flags",
    [
        "-otemplate={{.kind}}",
        "-ogo-template-file=template",
        "-otemplatefile=template",
        "-ogo-template --template={{.kind}}",
        "-otemplate --template={{.kind}}",
        "-ogo-template-file --template=template",
        "-otemplatefile --template=template",
        "--template={{.kind}}",
        "--template={{.kind}} -oyaml",
        "--template={{.kind}} -ojson",
        "--template=",
    ],
)
def test_ways_to_give_a_template(both, tmp_path, flags):
    (tmp_path / "template").write_text("{{.kind}}\n")
    (code, ours), (their_code, theirs) = both(*flags.split())
    assert (code, ours[:12]) == (their_code, theirs[:12]) and code == 0


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (TOOL + "{{base64decode $t.bytes}}", ((1, ""), (0, "\udcff"))),
        (TOOL + "{{$t.z.key}}", ((0, "<no value>"), (1, ""))),
        (
            '{{printf "%q" (index .users 1).user.exec.args}}',
            ((0, '"[--secret hunter3]"'), (0, '["--secret" "hunter3"]')),
        ),
        ("{{1234567.0}}", ((0, "1234567"), (0, "1.234567e+06"))),
    ],
)
def test_odd_templates(both, template, expected):
    assert both("--template", template) == expected


def test_a_kubeconfig_that_is_named_as_the_template_is_not_printed(view, tmp_path):
    (tmp_path / "mistake").write_text("users:\n- user:\n    token: hunter2\n")
    done = view("-ogo-template-file=mistake", code=1)
    assert "a secret and no action" in done.stderr and "hunter2" not in done.stdout + done.stderr


def test_values_are_masked_as_in_a_view(view, tmp_path):
    (tmp_path / "config").write_text(CONFIG.replace("web", '"\\e[2J"'))
    assert view("--template={{(index .users 0).user.token}}").stdout == "REDACTED"
    assert view('--template={{eq (index .users 0).user.token "hunter2"}}').stdout == "false"
    escapes = '--template={{"\\033[1m"}}{{(index .contexts 0).context.namespace}}'
    assert view(escapes).stdout == "\x1b[1m\\u{1b}[2J"
    for template in ["{{(index .users 1).user.exec.args}}", "{{" + CA + " | base64decode}}"]:
        done = view("--template", template, code=1)
        assert "--raw" in done.stderr and done.stdout == ""


@pytest.mark.parametrize(
    ("flags", "mode"),
    [
        (["--raw", "--template={{.users}}"], 0o600),
        (["--raw", '--template={{printf "%x" (index .users 0).user.token}}'], 0o600),
        (["--raw", "--template={{" + CA + " | base64decode}}"], 0o644),
    ],
)
def test_a_file_that_gets_a_secret_becomes_private(kubeconf, tmp_path, flags, mode):
    (tmp_path / "config").write_text(CONFIG)
    with open(tmp_path / "saved", "w") as saved:
        (tmp_path / "saved").chmod(0o644)
        assert kubeconf.start("view", "--kubeconfig=config", *flags, stdout=saved).wait() == 0
    assert (tmp_path / "saved").stat().st_mode & 0o777 == mode


LONG = '{{$s := "a"}}{{range 20}}{{$s = print $s $s}}{{end}}'
WITHOUT_MEASURE = {
    "loop": "{{range 9000000000000}}{{end}}",
    "recursion": '{{define "a"}}{{template "a"}}{{end}}{{template "a"}}',
    "branching": '{{define "a"}}{{if .}}{{template "a" slice . 1}}{{template "a" slice . 1}}{{end}}'
    '{{end}}{{template "a" "' + "x" * 60 + '"}}',
    "doubling": LONG.replace("20", "99"),
    "verbs": LONG + '{{printf "' + "%[1]s" * 9000 + '" $s}}',
    "widths": '{{printf "' + "%60000[1]d" * 9000 + '" 1}}',
    "comparing": LONG + "{{range 99999}}{{if eq $s $s}}{{end}}{{end}}",
    "copying": LONG + "{{range 99999}}{{$_ := slice $s 1}}{{end}}",
    "nesting": "{{if 1}}" * 5000,
    "parentheses": "{{" + "(" * 5000 + "}}",
    "chain": "{{if 0}}" + "{{else if 0}}" * 50000 + "{{end}}",
    "longest chain": "{{if 0}}" + "{{else if 0}}" * 500 + "{{end}}",
}


@pytest.mark.parametrize("name", WITHOUT_MEASURE)
def test_a_template_without_measure_is_refused(view, tmp_path, name):
    (tmp_path / "template").write_text(WITHOUT_MEASURE[name])
    refusal = view("-ogo-template-file=template", code=1).stderr
    assert any(cause in refusal for cause in ["too many steps", "depth exceeded", "over 500"])
