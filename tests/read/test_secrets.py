"""Secrets of any look, in any field, reach no output unless --raw asks for them."""

import base64
import itertools
import json

import pytest

# Each holds the mark, so that a secret which is shown in part is noticed too.
MARK = "zqxj"
RANDOM = f"A7f3K9{MARK}B2m8Q5w1R6t4"
JWT = f"eyJhbGciOiJub25lIn0.eyJzdWIiOiJtZSJ9.{MARK}"
LOOKS = [MARK, f"-{MARK}", f"/a/{MARK}", f"{MARK} a", f"a@{MARK}/b?{MARK}#{MARK}", RANDOM, JWT]
V1BETA1 = "client.authentication.k8s.io/v1beta1"
COMMANDS = [
    "view",
    "view --minify -o json",
    "get-contexts",
    "current-context",
    "resolve --explain",
    "resolve --run-plugin -o json",
]


def plugin(**fields):
    return {"exec": {"apiVersion": V1BETA1, "command": "absent-plugin"} | fields}


def assert_hidden(kubeconf, secret=MARK, commands=COMMANDS):
    for command in commands:
        done = kubeconf(*command.split(), code=None)
        assert done.returncode in (0, 1)
        for form in (MARK, base64.b64encode(secret.encode()).decode()):
            assert form not in done.stdout + done.stderr, command


def places(secret):
    data = base64.b64encode(secret.encode()).decode()
    extensions = [{"name": "e", "extension": it} for it in (secret, {"a": [{"b": secret}]})]
    provider = dict.fromkeys(["id-token", "refresh-token", "client-secret", "other"], secret)
    arguments = [
        [secret],
        ["login", secret],
        [f"-p{secret}"],
        [f"NAME={secret}"],
        ["-c", f"echo {secret}"],
        ["--user", f"me:{secret}"],
        ["--url", f"https://me:{secret}@host/?a={secret}"],
        *([flag, secret] for flag in ("--token", "-t", "--pin", "--secret-id", "-password")),
        *([f"{flag}={secret}"] for flag in ("--oidc-client-secret", "--code", "--header")),
    ]
    return [
        {"user": {"token": secret}},
        {"user": {"username": "me", "password": secret}},
        {"user": {"token": secret, "password": secret}},
        {"user": {"client-certificate-data": data, "client-key-data": data}},
        {"user": {"auth-provider": {"name": "oidc", "config": provider}}},
        {"user": {"token": "t", "as": "me", "as-user-extra": {"api-key": [secret]}}},
        {"user": plugin(env=[{"name": "A", "value": secret}, {"name": f"B={secret}"}])},
        {"user": plugin(args=[it for some in arguments for it in [*some, "--region", "a"]])},
        {"user": plugin(command=f"absent-plugin {secret}")},
        {"user": plugin(command=f"/absent/plugin --code {secret}")},
        *(
            {kind: {"extensions": [it]}}
            for kind in ("cluster", "user", "context")
            for it in extensions
        ),
        *(
            {"cluster": {key: url}}
            for key in ("server", "proxy-url")
            for url in (f"https://me:{secret}@host", f"ftp://me:{secret}@host", f"me:{secret}@host")
        ),
        {"cluster": {"server": f"https://host/?sig={secret}"}},
        # Wrong types and encodings.
        {"user": {"client-key-data": f"!{secret}"}},
        {"user": {"token": [secret], "as-groups": secret, "exec": secret}},
        {"user": {"token": {secret: secret}}, "cluster": {"insecure-skip-tls-verify": secret}},
    ]


@pytest.mark.parametrize("secret", LOOKS)
def test_in_every_field_that_can_hold_one(kubeconf, write_config, secret):
    for entries in places(secret):
        write_config(**entries)
        assert_hidden(kubeconf, secret)


def test_raw_shows_what_is_planted(kubeconf, write_config):
    for entries in places(MARK)[:-3]:
        write_config(**entries)
        shown = kubeconf("view", "--raw").stdout
        assert MARK in shown or base64.b64encode(MARK.encode()).decode() in shown


@pytest.mark.parametrize("secret", [JWT, f"-----BEGIN PRIVATE KEY-----\n{MARK}\n"])
def test_in_place_of_its_path(kubeconf, write_config, secret):
    for user in ({"tokenFile": secret}, {"client-certificate": secret, "client-key": secret}):
        write_config(user=user)
        assert_hidden(kubeconf)
    assert_hidden(kubeconf, commands=["view --flatten"])


@pytest.mark.parametrize(
    "token",
    [
        f"sha256~mDZKLNHT-11PE36M17n64ad6-rPYS53Ga{MARK}Cw-7w",
        f"0ck3d7.h1nqltqpsevj{MARK}",
        f"/qcakvzZPD6aP8b5p1eFu43kR8cs{MARK}W/dtoLkZ+Zo=",
        RANDOM,
    ],
)
def test_a_token_as_its_file(kubeconf, write_config, token):
    for user in ({"tokenFile": token}, {"tokenFile": token, "token": "t"}):
        write_config(user=user)
        assert_hidden(kubeconf)
        assert MARK not in kubeconf("lint", code=None).stdout


@pytest.mark.parametrize("login", [MARK, f"{MARK}:", f"{RANDOM}:x-oauth-basic"])
def test_as_the_name_of_a_login(kubeconf, write_config, login):
    write_config(cluster={"server": f"https://{login}@host"})
    assert_hidden(kubeconf)


SOUND = f"""\
current-context: x
clusters:
- name: c
  cluster:
    server: https://host
    tls-server-name: host
    proxy-url: http://proxy
contexts:
- name: x
  context:
    cluster: c
    user: u
    namespace: web
users:
- name: u
  user:
    as: me
    as-groups:
    - all
    client-key: key.pem
    exec:
      apiVersion: {V1BETA1}
      command: absent-plugin
      interactiveMode: Never
      installHint: |
        Fetch it.
      args:
      - --region
      - north
      env:
      - name: A
- name: v
  user:
    username: me
    password: p
    tokenFile: token
    auth-provider:
      name: oidc
      config:
        client-id: me
""".splitlines(keepends=True)


@pytest.mark.parametrize("stray", [f"token: {MARK}", f"password:{MARK}", f"- {RANDOM}", JWT])
def test_on_a_wrongly_indented_line(kubeconf, stray):
    config = kubeconf.home / ".kube/config"
    config.parent.mkdir()
    for index in range(1, len(SOUND) + 1):
        config.write_text("".join([*SOUND[:index], f"{' ' * 12}{stray}\n", *SOUND[index:]]))
        assert_hidden(kubeconf)


@pytest.mark.parametrize(
    "user",
    [
        *(f"token: {start}{MARK}" for start in ("'", '"', "*", "@", "[", "{", "| ", "a: ", '"\\')),
        *(f"token: {MARK}{end}" for end in ("\x01", "\0", "\n\ta", "\x85a")),
        f"token: !!binary {MARK}!",
        f'as: "me\n    token: {MARK}\n    b: "',
        f"{{auth-provider: {{config: {{id-token:{MARK}}}}}}}",
        f"{{auth-provider: {{config: {{id-token:{MARK}: 1}}}}}}",
        f"{{extensions: [{{extension: {{token:{MARK}}}}}]}}",
        f"{{exec: {{env: [{{name: A={MARK}, value: 1}}]}}}}",
        MARK,
    ],
    ids=itertools.count(),
)
def test_in_malformed_text(kubeconf, user):
    config = kubeconf.home / ".kube/config"
    config.parent.mkdir()
    config.write_text(f"users:\n- name: ''\n  user:\n    {user}\n")
    assert_hidden(kubeconf, commands=["view", "resolve --server https://host"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["resolve", "--token=", MARK],
        ["resolve", "--password", "two", MARK],
        ["resolve", f"--tokn={MARK}"],
        ["resolve", f"--token {MARK}"],
        ["resolve", f"--raw={MARK}"],
        ["resolve", "--as-user-extra", MARK],
        ["resolve", "--insecure-skip-tls-verify", MARK],
        ["lint", f"--token={MARK}"],
        ["get-users", "--token=", MARK],
        ["set", "users.a.token", "two", MARK],
        ["set", "users.a.client-key-data", f"-----BEGIN {MARK}"],
        ["--raw", "--token", MARK, "resolve"],
        ["--password", "two", MARK, "resolve"],
    ],
)
def test_in_usage_errors(kubeconf, arguments):
    assert MARK not in kubeconf(*arguments, code=2).stderr


@pytest.mark.parametrize(
    "block",
    [
        json.dumps({"host": f"https://me:{MARK}@host", "proxy_url": f"http://me:{MARK}@proxy"}),
        json.dumps({"host": "host", "token": MARK}),
        json.dumps({"host": "host", "client_certificate": MARK, "client_key": MARK}),
        json.dumps({"insecure": MARK, "exec": MARK}),
        f"{{password: a,{MARK}}}",
        f"token: {MARK}\ntoken: {MARK}",
        f"host: https://host\n  token:{MARK}",
    ],
)
def test_in_provider_blocks(kubeconf, tmp_path, block):
    (tmp_path / "block").write_text(block)
    assert_hidden(kubeconf, commands=["resolve --explain --provider-block block"])


UUID = "6dae42f8-4368-4678-94ff-3960e28e3630"


@pytest.mark.parametrize(
    "line",
    [
        "aws --region eu-west-1 eks get-token --cluster-name shop --output json"
        " --role-arn arn:aws:iam::123456789012:role/deploy --profile prod",
        "aws-iam-authenticator token -i shop -r arn:aws:iam::123456789012:role/deploy",
        "/opt/google-cloud-sdk/bin/gke-gcloud-auth-plugin --use_application_default_credentials",
        f"kubelogin get-token --environment AzurePublicCloud --server-id {UUID} --client-id {UUID}"
        f" --tenant-id {UUID} --login devicecode",
        "kubectl oidc-login get-token --oidc-issuer-url=https://id.example.org/realms/a"
        " --oidc-client-id=kubernetes --oidc-extra-scope=email --grant-type=authcode"
        " --token-cache-dir=~/.kube/cache --oidc-use-pkce",
        "tsh kube credentials --kube-cluster=shop --teleport-cluster=example.org",
    ],
)
def test_ordinary_plugins_stay_readable(kubeconf, write_config, line):
    command, *arguments = line.split()
    hint = "Install it by following\nhttps://example.org/docs/how-to/cluster-access#install_plugin"
    user = plugin(command=command, args=arguments, installHint=hint)
    write_config(user=user)
    assert kubeconf.json("view")["users"][0]["user"]["exec"].items() >= user["exec"].items()


@pytest.mark.parametrize("entries", [places("s")[index] for index in (0, 1, 3, 6, 7, 16, 19)])
def test_a_redacted_view_does_not_resolve(kubeconf, write_config, entries):
    config = write_config(**entries)
    kubeconf("resolve")
    config.write_text(kubeconf("view").stdout)
    assert "placeholder of a redacted view" in kubeconf("resolve", code=1).stderr
