"""Renewal and repair, and the reports about them."""

import shutil

import kubeconf
import kubernetes
import pytest
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256

from peers.certificates import Authority
from peers.programs import eventually

CERTIFICATE, KEY, CONFIG = "pki/prod__shop.pem", "pki/prod__shop-key.pem", "shop-east.config"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda fleet: fleet.issuer.update(lifetime="100h"), "lifetime changed from 672h to 100h"),
        (lambda fleet: fleet.inventory["rbac_groups"][0]["add"].append("x"), "the groups changed"),
        (lambda fleet: Authority(fleet.folder), 'the issuer changed from "ca" to "ca" (SHA'),
    ],
    ids=["lifetime", "groups", "ca"],
)
def test_a_renewal_has_a_new_key_only_if_it_is_embedded(fleet, embed, change, reason):
    fleet.cluster["ca"] = "system"
    fleet.apply()
    old_certificate, old_key = fleet.login(CONFIG)
    change(fleet)
    changes = fleet.apply()
    assert changes[CERTIFICATE][0] == "renew" and reason in changes[CERTIFICATE][1]
    assert (KEY in changes, CONFIG in changes) == (embed, embed)
    certificate, key = fleet.login(CONFIG)
    certificate.verify_directly_issued_by(
        x509.load_pem_x509_certificate(fleet.ca.cert.read_bytes())
    )
    assert certificate != old_certificate and (key != old_key) == embed


def test_rotate_keys(fleet, embed):
    fleet.apply()
    _, old_key = fleet.login(CONFIG)
    assert fleet.apply("--rotate-keys")[KEY] == ("renew", "new keys were asked for")
    assert fleet.login(CONFIG)[1] != old_key


def test_rotate_one_users_key(fleet, embed):
    fleet.apply()
    _, old_key = fleet.login(CONFIG)
    assert "cannot revoke" in fleet.run("plan", "--rotate-key=shop").stderr
    assert set(fleet.apply("--rotate-key=shop")) == {CERTIFICATE, KEY, *[CONFIG] * embed}
    assert fleet.login(CONFIG)[1] != old_key
    assert len(fleet.apply("--rotate-key=shop", "--rotate-key=shop-deploy")) == 4 + 2 * embed
    assert 'did you mean "shop"' in fleet.refused("--rotate-key=shop-deploy", "--rotate-key=shpo")


def flip_a_bit_of_the_signature(out):
    lines = (out / CERTIFICATE).read_text().splitlines(keepends=True)
    lines[-3] = lines[-3][:-2] + ("A" if lines[-3][-2] != "A" else "B") + "\n"
    (out / CERTIFICATE).write_text("".join(lines))


def swap_in(*suffixes):
    return lambda out: [
        shutil.copy(out / f"pki/prod__shop-deploy{suffix}", out / f"pki/prod__shop{suffix}")
        for suffix in suffixes
    ]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda out: (out / CERTIFICATE).write_text("x"), "the certificate is damaged"),
        (flip_a_bit_of_the_signature, "the certificate is damaged"),
        (lambda out: (out / KEY).write_text(""), "the key is damaged"),
        (lambda out: (out / KEY).unlink(), "the key is missing"),
        (lambda out: (out / CERTIFICATE).unlink(), "missing"),
        (swap_in("-key.pem"), "do not match"),
        (swap_in(".pem"), "do not match"),
        (swap_in(".pem", "-key.pem"), "not the one that was last issued"),
    ],
)
def test_damage_is_repaired(fleet, embed, damage, reason):
    fleet.apply()
    damage(fleet.out)
    changes = fleet.apply()
    assert reason in changes[CERTIFICATE][1] and set(changes) <= {CERTIFICATE, KEY, CONFIG}
    certificate, key = fleet.login(CONFIG)
    assert certificate.subject.rfc4514_string() == "CN=shop,O=view"
    assert key != fleet.login("shop-deploy-east.config")[1]


def test_drift_is_repaired_without_renewal(fleet, embed):
    fleet.apply()
    contents = {file: (fleet.out / file).read_bytes() for file in fleet.files()}
    (fleet.out / CONFIG).write_text("{}")
    (fleet.out / "shop-deploy-east.config").unlink()
    (fleet.out / KEY).chmod(0o644)
    assert fleet.apply() == {
        KEY: ("update", "its mode is 0644, not 0600"),
        CONFIG: ("update", "it is not a whole kubeconfig"),
        "shop-deploy-east.config": ("create", "it is missing"),
    }
    assert {file: (fleet.out / file).read_bytes() for file in fleet.files()} == contents


@pytest.mark.parametrize("lost", [["prod.pem"], ["prod-key.pem"], ["prod.pem", "prod-key.pem"]])
def test_a_created_ca_is_never_made_again(fleet, lost):
    fleet.issuer["local"] = {"create": True}
    fleet.apply()
    assert "ca/prod.pem" not in fleet.apply("--rotate-keys")
    for name in lost:
        (fleet.out / "ca" / name).unlink()
    assert "is missing" in fleet.refused("--adopt")
    assert "is missing" in fleet.held("--adopt", "--rotate-keys")
    assert not any((fleet.out / "ca" / name).exists() for name in lost)


def test_a_diff_shows_changes_and_no_secret(fleet):
    fleet.services["bot"] = {"usernames": [{"name": "bot", "token": "hunter2"}]}
    fleet.apply()
    digest = (fleet.out / "bot-east.config").read_text().split()[-1]
    secrets = ["hunter2", "hunter3", digest, fleet.user(CONFIG)["client-key-data"][40:100]]
    fleet.services["bot"]["usernames"][0]["token"] = "hunter3"
    fleet.services["shop"]["usernames"].pop()
    fleet.cluster["server"] = "https://new.test"
    for flags in ([], ["--rotate-keys", "--prune"], ["-o", "json"]):
        done = fleet.run("plan", "--diff", *flags)
        assert "+    server: https://new.test" in done.stdout
        assert "+    token: REDACTED" in done.stdout
        assert not any(secret in done.stdout + done.stderr for secret in [*secrets, "LS0tLS"])
    assert "hunter2" not in (fleet.out / ".kubeconf-state.json").read_text()


def test_a_running_client_takes_up_an_embedded_renewal(fleet, apiserver):
    def signs_in_with_the_files_certificate():
        review = api.create_self_subject_review(kubernetes.client.V1SelfSubjectReview())
        used = review.status.user_info.extra["authentication.kubernetes.io/credential-id"]
        return used == [f"X509SHA256={fleet.login(CONFIG)[0].fingerprint(SHA256()).hex()}"]

    fleet.use(apiserver)
    # A client reads its kubeconfig again in a certificate's last five minutes.
    fleet.issuer["lifetime"] = "4m"
    fleet.apply()
    with kubeconf.load(fleet.out / CONFIG).resolve().api_client() as client:
        api = kubernetes.client.AuthenticationV1Api(client)
        assert signs_in_with_the_files_certificate()
        old = fleet.login(CONFIG)
        fleet.issuer["lifetime"] = "1h"
        fleet.apply()
        assert fleet.login(CONFIG)[1] != old[1]
        eventually(signs_in_with_the_files_certificate, "the new certificate")
