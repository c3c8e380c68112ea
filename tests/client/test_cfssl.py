import base64
import json

import pytest
from cryptography import x509

from peers.certificates import Authority
from peers.cfssl import AUTH_KEY, Cfssl
from peers.driver import save
from peers.scripted import scripted

CI = ["ci", ["view", "deploy"]]
MANY = [[f"user-{number}", ["view"]] for number in range(100)]


@pytest.fixture
def cfssl(tmp_path, ca):
    return Cfssl(tmp_path, ca)


@pytest.fixture
def sign(library):
    def sign(server, subjects=(CI,), **settings):
        defaults = {"url": server.url, "label": server.LABEL, "auth_key_file": server.auth_key_file}
        return library("sign", subjects=subjects, **defaults | settings)

    return sign


def certificates(issued):
    assert "error" not in issued, issued["error"]
    return x509.load_pem_x509_certificates(issued["cert"].encode())


def only_error(results):
    (error,) = {result["error"] for result in results}
    return error


@pytest.mark.parametrize("program", ["serve", "multirootca"])
def test_the_api_server_accepts_what_an_intermediate_signs(
    program, sign, apiserver, kubectl, tmp_path
):
    cfssl = Cfssl(tmp_path, apiserver.ca.intermediate(f"cfssl-{program}"))
    with getattr(cfssl, program)():
        first, *others = sign(cfssl, [CI, *MANY])

    names = [certificates(issued)[0].subject.rfc4514_string() for issued in others]
    assert names == [f"CN={user},O=view" for user, _ in MANY]
    config = apiserver.write_config(tmp_path / "config", save(first, tmp_path).user)
    info = kubectl.json("--kubeconfig", config, "auth", "whoami")["status"]["userInfo"]
    assert info["username"] == "ci"
    assert set(info["groups"]) == {"view", "deploy", "system:authenticated"}


def test_label_and_profile_select_the_ca_and_lifetime(sign, cfssl, tmp_path):
    with cfssl.multirootca(other=Authority(tmp_path, "other")):
        [leaf] = certificates(sign(cfssl, label="other", profile="short")[0])
        assert "check the label" in only_error(sign(cfssl, MANY, label="unknown"))
        assert "invalid profile" in only_error(sign(cfssl, profile="unknown"))
        assert "does not allow client authentication" in only_error(sign(cfssl, profile="server"))
    assert leaf.issuer.rfc4514_string() == "CN=other"
    assert (leaf.not_valid_after_utc - leaf.not_valid_before_utc).total_seconds() == 3600


def test_a_ca_file_completes_the_chain_and_refuses_other_cas(sign, ca, tmp_path):
    upper = ca.intermediate("upper")
    lower = upper.intermediate("lower")
    bundle = tmp_path / "bundle.pem"
    bundle.write_text("".join(each.cert.read_text() for each in (ca, lower, upper)))
    with Cfssl(tmp_path, lower).serve() as cfssl:
        chain = certificates(sign(cfssl, ca=bundle)[0])
        refused = sign(cfssl, ca=Authority(tmp_path, "other").cert)
    assert [each.subject.rfc4514_string() for each in chain[1:]] == ["CN=lower", "CN=upper"]
    assert 'is from another CA, "lower"' in only_error(refused)


def test_mutual_tls(sign, ca, tmp_path):
    client = ca.client("host")
    mutual = {"client_cert": client.cert, "client_key": client.key}
    stranger = Authority(tmp_path, "stranger").cert
    with Cfssl(tmp_path, ca, tls=ca.server()).serve(mutual_tls_ca=ca.cert) as cfssl:
        assert certificates(sign(cfssl, server_ca=ca.cert, **mutual)[0])
        assert "not from a CA that you trust" in only_error(
            sign(cfssl, server_ca=stranger, **mutual)
        )
        assert cfssl.url in only_error(sign(cfssl, server_ca=ca.cert))


@pytest.mark.parametrize("program", ["serve", "multirootca"])
def test_the_auth_key_is_read_as_saved_and_never_shown(program, sign, cfssl):
    with getattr(cfssl, program)():
        for encoding in ("utf-8-sig", "utf-16"):
            cfssl.auth_key_file.write_text(f" {AUTH_KEY.upper()}\r\n", encoding=encoding)
            assert certificates(sign(cfssl)[0])
        for key, cause in [
            (AUTH_KEY[::-1], "authentication failed: invalid token"),
            (AUTH_KEY[1:], "cfssl.key: the auth key is not an even number of hex digits"),
            (f"key={AUTH_KEY}", "hex digits"),
            ("", "hex digits"),
        ]:
            cfssl.auth_key_file.write_text(key)
            error = only_error(sign(cfssl, MANY))
            assert cause in error
            assert "3344" not in error and "4433" not in error


def test_nothing_is_needed_to_sign_nothing(sign, cfssl):
    assert sign(cfssl, [], auth_key_file="missing") == []


def test_a_signer_that_is_not_running(sign, cfssl):
    assert f"cfssl at {cfssl.url}: connection failed: refused" in only_error(sign(cfssl, MANY))


@pytest.mark.parametrize(
    ("answer", "cause"), [(None, "no answer within"), ((503, "<html>"), "503 Service Unavailable")]
)
def test_a_dead_signer_is_given_up_on_once(answer, cause, sign, cfssl, ca):
    with scripted(lambda _: answer) as server:
        timeout = 10 if answer else 0.2
        results = sign(cfssl, MANY * 5, url=server.url, ca=ca.cert, timeout=timeout)
    assert cause in only_error(results)
    assert len(server.requests) <= 16 * 3


def test_signing_can_be_cancelled(sign, cfssl, tmp_path):
    asked = tmp_path / "asked"
    with scripted(lambda _: asked.touch()) as server:
        assert only_error(sign(cfssl, MANY, url=server.url, timeout=600, flag=asked)) == "cancelled"


def signing_as(ca, user_for):
    """A signer that certifies `user_for(requested user)`, or answers 500 if that is None."""

    def answer(request):
        if request.path.endswith("/info"):
            return 404, "not found"
        message = json.loads(base64.b64decode(json.loads(request.body)["request"]))
        assert "PRIVATE" not in str(message)
        csr = x509.load_pem_x509_csr(message["certificate_request"].encode())
        user = user_for(csr.subject.rfc4514_string().removeprefix("CN="))
        if user is None:
            return 500, {"success": False, "errors": [{"message": "try\x1b[2J later"}]}
        pem = ca.certify(user, csr.public_key())
        return 200, {"success": True, "result": {"certificate": pem}}

    return scripted(answer)


def test_one_bad_request_does_not_fail_the_others(sign, cfssl, ca):
    answers = {"flaky": [None, None, "flaky"], "broken": [None] * 9, "swapped": ["root"]}
    users = ["good", *answers]
    with signing_as(ca, lambda user: answers.get(user, [user]).pop(0)) as server:
        good, flaky, broken, swapped = sign(cfssl, [[user, []] for user in users], url=server.url)
    assert certificates(good) and certificates(flaky)
    assert "try\\u{1b}[2J later (500" in broken["error"]
    assert len(answers["broken"]) == 9 - 3
    assert 'returned for "swapped" is for "root"' in swapped["error"]


def test_answers_that_are_not_the_certificate(sign, cfssl, ca):
    for body, cause in [
        ({"result": {"certificate": ca.client(*CI).cert.read_text()}}, "is for another key"),
        ({"result": {"certificate": "junk"}}, "is unreadable"),
        ("<html>", "check that this is a cfssl server"),
    ]:
        with scripted(lambda _, body=body: (200, body)) as server:
            assert cause in only_error(sign(cfssl, url=server.url, ca=ca.cert))
