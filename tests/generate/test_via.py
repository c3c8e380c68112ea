"""`generate --via`, against a real API server and controller manager."""

import json
import re
import shutil
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from peers.apiserver import ApiServer
from peers.certificates import Authority
from peers.controllers import csr_signer
from peers.programs import PYTHON_SOURCE, Program, eventually, find, free_port
from peers.proxy import proxy


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """It gives nothing that lasts over two days, and has the ServiceAccount shop/ci."""
    server = ApiServer(tmp_path_factory.mktemp("via"))
    controllers = "--controllers=csrsigning,clusterrole-aggregation"
    with (
        server.running("--service-account-max-token-expiration=48h"),
        csr_signer(server, "--cluster-signing-duration=48h", controllers),
    ):
        server.kubectl("create", "namespace", "shop")
        server.kubectl("create", "serviceaccount", "ci", "--namespace=shop")
        eventually(lambda: has_rules(server), "the role edit")
        yield server


def has_rules(server):
    return "pods" in server.kubectl("get", "clusterrole", "edit", "-ojson").stdout


@pytest.fixture
def admin(cluster, tmp_path):
    """Writes admin.conf, with further fields of its cluster."""

    def write(user=None, **fields):
        fields = {key.replace("_", "-"): value for key, value in fields.items()}
        return cluster.write_config(tmp_path / "admin.conf", user or cluster.admin.user, **fields)

    write()
    return write


@pytest.fixture
def generate(kubeconf, admin):
    return lambda *flags, **options: kubeconf("generate", "--via=admin.conf", *flags, **options)


@pytest.fixture
def shell(tmp_path):
    bash = Program(Path(shutil.which("bash")), tmp_path)
    path = f"{find('kubectl').parent}:/usr/bin:/bin"
    return lambda command: bash("-ec", command, env={"PATH": path})


def whoami(kubectl, file):
    return kubectl.json("auth", "whoami", "--kubeconfig", file)["status"]["userInfo"]


def entry(done, kind):
    return json.loads(done.stdout)[f"{kind}s"][0][kind]


def time_left(done):
    end = re.search(r"lasts until (\S+)Z\.", done.stderr)[1]
    return datetime.fromisoformat(f"{end}+00:00") - datetime.now(timezone.utc)


@pytest.mark.parametrize(
    ("flags", "user", "namespace"),
    [
        (["--user=ada", "--group=dev"], "ada", "default"),
        (["--user=-o'neil $HOME/50%", "--namespace=shop"], "-o'neil $HOME/50%", "shop"),
        (["--service-account=ci", "--namespace=shop"], "system:serviceaccount:shop:ci", "shop"),
    ],
)
def test_the_printed_line_gives_working_access(
    generate, cluster, kubectl, shell, tmp_path, flags, user, namespace
):
    before = (tmp_path / "admin.conf").read_bytes()
    done = generate(*flags)
    (tmp_path / "new").write_text(done.stdout)
    assert f'Signed in as "{user}"' in done.stderr and "warning" not in done.stderr
    assert timedelta(hours=17) < time_left(done) <= timedelta(hours=18)
    seen = whoami(kubectl, "new")
    assert seen["username"] == user and ("dev" in seen["groups"]) == ("--group=dev" in flags)
    assert "system:masters" not in seen["groups"]

    create = ["--kubeconfig=new", "create", "configmap", f"by-{len(user)}"]
    assert "forbidden" in kubectl(*create, code=1).stderr
    shell(done.stderr.splitlines()[-1])
    eventually(lambda: kubectl(*create, code=None).returncode == 0, "the binding")
    cluster.kubectl("get", "configmap", create[-1], "--namespace", namespace)
    assert (tmp_path / "admin.conf").read_bytes() == before
    assert cluster.kubectl("get", "csr", "-oname").stdout == ""


@pytest.mark.parametrize("namespace", ["shop", "new"])
def test_a_missing_account_is_an_error_that_shows_how_to_make_it(generate, shell, namespace):
    flags = ["--service-account=robot", "--namespace", namespace]
    done = generate(*flags, code=1)
    assert done.stdout == ""
    shell(re.search("`(.*)`", done.stderr)[1])
    assert f"system:serviceaccount:{namespace}:robot" in generate(*flags).stderr


@pytest.mark.parametrize("flags", ["--user=ada", "--service-account=ci --namespace=shop"])
def test_a_lifetime_that_the_cluster_shortens(generate, flags):
    done = generate(*flags.split(), "--lifetime=30d")
    assert "cut the lifetime short" in done.stderr
    assert timedelta(hours=47) < time_left(done) <= timedelta(hours=48)
    assert "warning" not in generate(*flags.split(), "--lifetime=10m").stderr


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("--user=ada", "may create, get and approve"),
        ("--service-account=ci --namespace=shop", 'serviceaccounts/token in "shop"'),
    ],
)
def test_an_admin_without_the_rights(generate, admin, cluster, flags, remedy):
    admin({"token": cluster.TOKEN})
    done = generate(*flags.split(), code=1)
    assert remedy in done.stderr and cluster.TOKEN not in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "nobody is named"),
        ("--user=ada --service-account=ci", "give either"),
        ("--service-account=ci --group=dev", "give either"),
        ("--service-account=C_I", "allows no ServiceAccount"),
        ("--user=ada --group=system:masters", "cluster-admin"),
        ("--user=ada --lifetime=5m", "less than 10m"),
        ("--user=ada --token-file=token", "leave out token_file"),
        ("--user=ada --context=gone", "gone"),
        ("--user=ada --into=./admin.conf", "admin's own kubeconfig"),
    ],
)
def test_mistakes(generate, flags, message):
    done = generate(*flags.split(), code=1)
    assert message in done.stderr and done.stdout == ""


def test_a_cluster_that_takes_no_certificates(kubeconf, tmp_path):
    """Its signer has a CA that the server does not know."""
    (tmp_path / "managed").mkdir()
    server = ApiServer(tmp_path / "managed", client_ca=False)
    with server.running(), csr_signer(server):
        done = kubeconf("generate", "--via", server.admin_config, "--user=ada", code=1)
    assert "cannot sign in" in done.stderr and "--service-account" in done.stderr
    assert done.stdout == ""


def test_nothing_is_handed_over_that_cannot_connect(generate, tmp_path):
    elsewhere = f"--server=https://127.0.0.1:{free_port()}"
    assert "cannot sign in" in generate("--user=ada", elsewhere, "--into=new", code=1).stderr
    assert not (tmp_path / "new").exists()


def test_an_admin_who_does_not_verify_the_server(generate, admin, cluster):
    admin(certificate_authority="", insecure_skip_tls_verify=True)
    assert "--certificate-authority" in generate("--user=ada", code=1).stderr
    done = generate("--user=ada", "--certificate-authority", cluster.ca.cert, "-ojson")
    assert entry(done, "cluster").keys() == {"server", "certificate-authority-data"}


def test_a_proxy_and_a_server_name_are_handed_on_but_no_password(generate, admin, cluster):
    with proxy(cluster.port) as through:
        admin(proxy_url=f"http://{through.address}", tls_server_name=cluster.SERVER_NAME)
        new = entry(generate("--user=ada", "-ojson"), "cluster")
        assert new["proxy-url"] == f"http://{through.address}"
        assert new["tls-server-name"] == cluster.SERVER_NAME
    with proxy(cluster.port, login="root:hunter2") as through:
        admin(proxy_url=f"http://root:hunter2@{through.address}")
        refusal = generate("--user=ada", code=1).stderr
        assert "--proxy-url" in refusal and "hunter2" not in refusal
        assert "proxy-url" not in generate("--user=ada", "--proxy-url=").stdout


def test_a_ca_by_relative_path_and_a_name_from_a_cloud(kubeconf, kubectl, admin, cluster, tmp_path):
    (tmp_path / "kube").mkdir()
    shutil.copy(cluster.ca.cert, tmp_path / "kube/ca.crt")
    text = admin(certificate_authority="ca.crt").read_text()
    (tmp_path / "kube/config").write_text(
        text.replace('"lab"', '"arn:aws:eks:r:1:cluster/My_Shop"')
    )
    done = kubeconf("generate", "--via=kube/config", "--user=ada")
    shutil.rmtree(tmp_path / "kube")
    (tmp_path / "new").write_text(done.stdout)
    assert whoami(kubectl, "new")["username"] == "ada"
    assert "name: ada-my-shop\n" in done.stdout


def test_an_admin_from_a_pipe(kubeconf, admin):
    done = kubeconf("generate", "--via=/dev/stdin", "--user=ada", input=admin().read_text())
    assert "Signed in" in done.stderr and "/dev/stdin" not in done.stderr


def test_into_a_file(generate, kubectl, tmp_path):
    (tmp_path / "new").write_text("# Mine\nclusters: [{name: other}]\n")
    flags = ["east.example.org", "--user=ada", "--into=new"]
    assert 'Created user "ada-east.example.org"' in generate(*flags).stdout
    assert generate(*flags).stdout.startswith('Changed user "ada-east.example.org"')
    assert (tmp_path / "new").read_text().startswith("# Mine\n")
    assert whoami(kubectl, "new")["username"] == "ada"


def test_another_cluster_of_that_name_and_address_is_kept(kubeconf, generate, kubectl, tmp_path):
    flags = ["east", "--user=ada", "--into=new"]
    generate(*flags)
    other = Authority(tmp_path, "other").cert
    kubeconf("set-cluster", "east", "--certificate-authority", other, "--kubeconfig=new")
    before = (tmp_path / "new").read_text()
    assert "has another CA" in generate(*flags, code=1).stderr
    assert (tmp_path / "new").read_text() == before
    generate(*flags, "--overwrite")
    assert whoami(kubectl, "new")["username"] == "ada"


def test_the_admins_file_is_known_by_a_hard_link(generate, tmp_path):
    (tmp_path / "link").hardlink_to(tmp_path / "admin.conf")
    assert "admin's own" in generate("--user=ada", "--into=link", code=1).stderr


@pytest.mark.parametrize("who", [["--user=ada"], ["--service-account=ci", "--namespace=shop"]])
def test_a_credential_is_kept_until_it_is_due(generate, kubectl, tmp_path, who):
    def changes(*flags):
        before = (tmp_path / "new").read_text()
        generate(*who, "--into=new", *flags)
        return (tmp_path / "new").read_text() != before

    generate(*who, "--into=new", "--renew-before=6h")
    assert not changes("--renew-before=6h")
    dry = generate(*who, "--into=new", "--renew-before=6h", "--dry-run", "-ojson")
    assert json.loads(dry.stdout)["changes"] == []
    assert changes("--renew-before=20h", "--lifetime=30h")
    assert not changes("--renew-before=20h", "--lifetime=30h")
    assert whoami(kubectl, "new")
    assert "due for renewal at once" in generate(*who, "--renew-before=18h", code=1).stderr


def test_a_credential_is_not_kept_if_it_is_refused_or_has_other_groups(generate, kubectl, tmp_path):
    keeping = ["--into=new", "--renew-before=6h", "--use-context"]
    generate("--service-account=ci", "--namespace=shop", *keeping)
    text = (tmp_path / "new").read_text()
    (tmp_path / "new").write_text(re.sub(r"(eyJ[\w-]+\.eyJ[\w-]+\.)", r"\1AAAA", text))
    kubectl("auth", "whoami", "--kubeconfig=new", code=1)
    generate("--service-account=ci", "--namespace=shop", *keeping)
    assert whoami(kubectl, "new")["username"] == "system:serviceaccount:shop:ci"
    for group in ("dev", "ops"):
        generate("--user=ada", f"--group={group}", *keeping)
        assert group in whoami(kubectl, "new")["groups"]


def test_a_dry_run_asks_for_nothing(generate, admin, tmp_path):
    admin(server=f"https://127.0.0.1:{free_port()}")
    done = generate("--user=ada", "--into=new", "--dry-run")
    assert "client-key-data" in done.stdout and done.stderr == ""
    assert not (tmp_path / "new").exists()


def test_a_redirected_file_becomes_private(kubeconf, admin, tmp_path):
    with open(tmp_path / "new", "w") as new:
        (tmp_path / "new").chmod(0o644)
        assert kubeconf.start("generate", "--via=admin.conf", "--user=ada", stdout=new).wait() == 0
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o600


def test_a_made_up_server_is_mentioned(kubeconf):
    flags = ["generate", "east.test", "--token-from=-"]
    assert "taken to be https://api.east.test" in kubeconf(*flags, input="t").stderr
    assert kubeconf(*flags, "--into=new", input="t").stderr.count("taken to be") == 1
    assert kubeconf(*flags, "--server=https://east.test", input="t").stderr == ""


PYTHON = """
import kubeconf, pathlib
via = pathlib.Path("admin.conf")
grant = kubeconf.generate(via=via, user="ada", groups=["dev"], into="ada").grant
print(grant.user, grant.groups, grant.not_after.year > 2000, grant.rolebinding.split()[2])
ci = kubeconf.generate(via=via, service_account="ci", namespace="shop", lifetime="30d")
pathlib.Path("ci").write_bytes(ci.to_bytes())
print("short" in ci.outcome.warnings[0], kubeconf.generate(via=via, user="a", dry_run=True).grant)
try:
    kubeconf.generate(via=via, user="ada", into=via)
except kubeconf.Error as error:
    print(error.faults[0].keys)
"""


def test_from_python(admin, kubectl, tmp_path):
    done = Program(Path(sys.executable), tmp_path)("-c", PYTHON, env={"PYTHONPATH": PYTHON_SOURCE})
    assert done.stdout == "ada ('dev',) True rolebinding\nTrue None\n('into',)\n"
    assert whoami(kubectl, "ada")["username"] == "ada"
    assert whoami(kubectl, "ci")["username"] == "system:serviceaccount:shop:ci"
