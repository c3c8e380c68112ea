"""Signing through a real API server and kube-controller-manager."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509

from peers.controllers import csr_signer
from peers.driver import save
from peers.programs import eventually, free_port
from peers.scripted import scripted

OURS = ["-l", "app.kubernetes.io/managed-by=kubeconf"]


@pytest.fixture(scope="module", autouse=True)
def signer(apiserver):
    with csr_signer(apiserver, "--kube-api-qps=200"):
        yield


@pytest.fixture
def sign(library, apiserver):
    def sign(*subjects, kubeconfig=apiserver.admin_config, timeout=120, **settings):
        return library(
            "sign", subjects=subjects, kubeconfig=kubeconfig, timeout=timeout, **settings
        )

    return sign


def pending(apiserver):
    return apiserver.kubectl("get", "csr", *OURS, "-o", "name").stdout.split()


def test_a_batch_is_approved_signed_accepted_and_cleaned_up(
    sign, apiserver, real, kubectl, tmp_path
):
    subjects = [["Zoë:ci", ["view", "deploy"]], ["root", ["system:masters"]]]
    subjects += [[f"user-{number}", []] for number in range(40)]
    first, masters, *others = sign(*subjects, approve=True, lifetime=7200)

    config = real(save(first, tmp_path).user)
    info = kubectl.json("--kubeconfig", config, "auth", "whoami")["status"]["userInfo"]
    assert (info["username"], set(info["groups"])) == (
        "Zoë:ci",
        {"view", "deploy", "system:authenticated"},
    )
    assert "system:masters" in masters["error"] and "403" in masters["error"]
    for (user, _), issued in zip(subjects[2:], others, strict=True):
        leaf = x509.load_pem_x509_certificate(issued["cert"].encode())
        assert leaf.subject.rfc4514_string() == f"CN={user}"
        assert (
            7200 <= (leaf.not_valid_after_utc - leaf.not_valid_before_utc).total_seconds() <= 7500
        )
    assert pending(apiserver) == []


def test_a_person_sees_every_request_and_decides(sign, apiserver):
    subjects = [["denied", []], *([f"manual-{number}", []] for number in range(20))]
    with ThreadPoolExecutor() as pool:
        signing = pool.submit(sign, *subjects)
        eventually(lambda: len(pending(apiserver)) == len(subjects), "the requests")
        denied, *others = sorted(pending(apiserver))
        apiserver.kubectl("certificate", "deny", denied)
        apiserver.kubectl("certificate", "approve", *others)
        denied, *others = signing.result()
    assert "was refused: This CSR was denied" in denied["error"]
    assert all("cert" in issued for issued in others)


@pytest.mark.parametrize(
    ("approve", "cause"), [(False, "was not approved within"), (True, "signs for example.org/none")]
)
def test_requests_that_nobody_answers_are_withdrawn(approve, cause, sign, apiserver):
    results = sign(["a", []], ["b", []], approve=approve, signer_name="example.org/none", timeout=3)
    assert all(cause in result["error"] for result in results), results
    assert pending(apiserver) == []


def test_an_account_or_server_that_cannot_sign(sign, real, apiserver):
    for config, cause in [
        (lambda: real({"token": apiserver.TOKEN}), 'User "token-user" cannot create'),
        (
            lambda: real(apiserver.ca.client("csr-late", days=-1).user),
            "your certificate expired on",
        ),
        (lambda: real(server=f"https://127.0.0.1:{free_port()}"), "connection failed: refused"),
    ]:
        results = sign(*[["ci", []]] * 40, kubeconfig=config(), approve=True)
        assert all(cause in result["error"] for result in results), results[0]


def test_a_request_that_someone_else_filed_under_our_name_is_not_approved(sign, config):
    theirs = {"spec": {"request": "dGhlaXJz"}, "status": {}}
    with scripted(lambda request: (409 if request.method == "POST" else 200, theirs)) as server:
        [result] = sign(["ci", []], kubeconfig=config(server.url), approve=True)
    assert "another request named kubeconf-ci-" in result["error"]
    assert "PUT" not in [request.method for request in server.requests]
