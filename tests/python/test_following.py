"""Python's clients outlive the certificate that their kubeconfig had when it was loaded."""

import base64
import contextlib
import pickle

import kubeconf
import pytest

from peers.programs import eventually
from peers.python_clients import KINDS, connecting


@pytest.fixture
def issue(apiserver, tmp_path):
    """Writes the kubeconfig anew, with an embedded certificate."""

    def issue(name, seconds):
        pair = apiserver.ca.client(name, days=seconds / 86400)
        data = [base64.b64encode(file.read_bytes()).decode() for file in pair]
        user = dict(zip(["client-certificate-data", "client-key-data"], data, strict=True))
        return apiserver.write_config(tmp_path / "config", user)

    return issue


def test_no_request_fails_across_a_renewal(issue):
    file = issue("following", seconds=4)
    target = kubeconf.load(file).resolve()
    unfollowed = kubeconf.load(file.read_bytes(), trusted=True).resolve()
    with contextlib.ExitStack() as stack:
        targets = [target, pickle.loads(pickle.dumps(target))]
        clients = [stack.enter_context(connecting(kind))(it) for kind in KINDS for it in targets]
        issue("following", seconds=86400)

        def has_expired():
            try:
                unfollowed.whoami()
                expired = False
            except kubeconf.Error as error:
                expired = error.code == "expired"
            assert {client.review()["username"] for client in clients} == {"following"}
            return expired

        eventually(has_expired, "the first certificate to expire")


@pytest.mark.parametrize("kind", KINDS)
def test_another_identity_is_an_error(kind, issue):
    with connecting(kind) as connect:
        client = connect(kubeconf.load(issue("following", seconds=-60)).resolve())
        issue("someone-else", seconds=86400)
        with pytest.raises(kubeconf.Error, match="now for another identity"):
            client.review()
