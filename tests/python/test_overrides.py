"""The keywords that have no flag, and the codes of faults."""

import re
import typing
from base64 import b64decode

import kubeconf
import pytest

from peers.programs import ROOT


def test_pem_as_bytes_and_a_token_file_sign_in(apiserver, tmp_path):
    admin = kubeconf.load(apiserver.admin_config).to_dict(flatten=True)
    cluster, user = admin["clusters"][0]["cluster"], admin["users"][0]["user"]
    nothing = kubeconf.load(b"")
    ca = b64decode(cluster["certificate-authority-data"])
    server = {"server": cluster["server"], "certificate_authority": ca}
    (tmp_path / "token").write_text(apiserver.TOKEN)
    by_token = nothing.resolve(**server, token_file=tmp_path / "token")
    assert by_token.whoami().username == "token-user"
    by_certificate = nothing.resolve(
        **server,
        client_certificate=b64decode(user["client-certificate-data"]),
        client_key=b64decode(user["client-key-data"]),
    )
    assert by_certificate.whoami() == kubeconf.load(apiserver.admin_config).resolve().whoami()


@pytest.mark.parametrize(
    ("keyword", "value"), [("client_key", b""), ("token_file", ""), ("as_user", "")]
)
def test_a_fault_names_the_keyword(keyword, value):
    with pytest.raises(kubeconf.InvalidError, match=f"^`{keyword}` is empty"):
        kubeconf.load(b"").resolve(server="https://a.test", **{keyword: value})


def test_a_keyword_without_effect_is_a_warning():
    nothing = kubeconf.load(b"")
    [warning] = nothing.resolve(server="http://a.test", token="hunter2").warnings
    assert warning.startswith("`token` has no effect") and "hunter2" not in warning
    assert nothing.resolve(server="https://a.test", token="hunter2").warnings == []


@pytest.mark.parametrize("paths", ["", [], (), [""], ["", ""]])
def test_an_empty_source_is_an_error(paths):
    cause = "path is empty" if paths == "" else "has no path"
    with pytest.raises(kubeconf.Error, match=cause):
        kubeconf.load(paths)
    [finding] = kubeconf.lint(paths).findings
    assert finding.severity == "error" and cause in str(finding)


def test_the_typed_codes_are_those_of_the_core():
    listed = (ROOT / "kubeconf-core/src/error/code.rs").read_text().partition("\ncodes! {")[2]
    names = re.findall(r"(?m)^ +(\w+),$", listed)
    codes = {re.sub(r"\B([A-Z])", r"-\1", name).lower() for name in names}
    assert "context-not-found" in codes
    assert set(typing.get_args(kubeconf.FaultCode)) == codes
