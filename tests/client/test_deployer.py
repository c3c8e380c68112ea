"""`resolve -o env`."""

import base64
import shutil

import pytest

from peers.programs import Program, find

STALE = {name: "stale" for name in ("BEARER_TOKEN_FILE", "OPENSHIFT_CA_DATA", "OPENSHIFT_INSECURE")}
SERVER = "https://api.example.org:6443"


@pytest.fixture(params=["sh", "bash", "zsh"])
def variables(request, kubeconf, tmp_path):
    """What a shell has after it runs the output."""
    shell = Program(
        find("zsh") if request.param == "zsh" else shutil.which(request.param), tmp_path
    )

    def evaluate(config, *flags):
        script = kubeconf("resolve", "--kubeconfig", config, "-o", "env", *flags).stdout
        assert "hunter2" not in script
        entries = shell("-ec", f"{script}env -0", env=STALE).stdout.split("\0")
        pairs = (entry.split("=", 1) for entry in entries if entry)
        return {name: value for name, value in pairs if name.startswith(("KUBE", "OPEN", "BEARER"))}

    return evaluate


def test_a_ca_by_path_or_embedded_is_exported_without_its_key(variables, config, ca, tmp_path):
    pem = ca.cert.read_text()
    both = tmp_path / "both.pem"
    both.write_text(ca.key.read_text() + pem, encoding="utf-8-sig", newline="\r\n")
    embedded = base64.b64encode(pem.encode()).decode()
    for cluster in (
        {"certificate_authority": "both.pem"},
        {"certificate_authority_data": embedded},
    ):
        assert variables(config(SERVER, {"token": "hunter2"}, **cluster)) == {
            "KUBERNETES_MASTER": SERVER,
            "OPENSHIFT_MASTER": SERVER,
            "OPENSHIFT_CA_DATA": pem,
        }


def test_awkward_text_stays_text(variables, config, tmp_path):
    server = f"{SERVER}/a'b/$(false)"
    token = tmp_path / "it's `a` $HOME\n\\ token"
    token.write_text("hunter2")
    kubeconfig = config(server, {"tokenFile": token}, insecure_skip_tls_verify=True)
    assert variables(kubeconfig) == {
        "KUBERNETES_MASTER": server,
        "OPENSHIFT_MASTER": server,
        "BEARER_TOKEN_FILE": str(token),
        "OPENSHIFT_INSECURE": "true",
    }
    assert variables(kubeconfig, "--bearer-token-file=/in/pod")["BEARER_TOKEN_FILE"] == "/in/pod"


def test_the_token_of_a_user_who_impersonates_is_not_handed_on(kubeconf, config, tmp_path):
    (tmp_path / "token").write_text("t")
    file = config("https://a.test", {"tokenFile": "token", "as": "viewer"})
    resolve = ["resolve", "--kubeconfig", file, "-o", "env"]
    assert "own rights" in kubeconf(*resolve, code=1).stderr
    assert "'/other'" in kubeconf(*resolve, "--bearer-token-file=/other").stdout


@pytest.mark.parametrize(
    ("flag", "cause"),
    [("--bearer-token-file=", "token file is empty"), ("--kubeconfig=", "path is empty")],
)
def test_an_empty_path_does_not_mean_the_usual_file(kubeconf, config, tmp_path, flag, cause):
    (tmp_path / "token").write_text("t")
    env = {"KUBECONFIG": config(SERVER, {"tokenFile": "token"})}
    done = kubeconf("resolve", "-o", "env", flag, env=env, code=1)
    assert cause in done.stderr and done.stdout == ""
