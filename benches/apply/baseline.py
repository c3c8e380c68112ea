"""What `kubeconf apply` is compared with: baseline.py INVENTORY OUT.

The script that an operator would write on cryptography and libyaml, in one process. It makes the
same keys, certificates and kubeconfigs from an inventory whose CAs are created, but it sets no
owners, writes in place and syncs nothing. A second run keeps each certificate that is not near its
end and matches its key, and each kubeconfig whose text is right.
"""

import base64
import datetime
import fnmatch
import functools
import os
import sys
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

NOW = datetime.datetime.now(datetime.timezone.utc)
PEM = serialization.Encoding.PEM

Pair = tuple[x509.Certificate, ec.EllipticCurvePrivateKey]


def write(path: Path, contents: bytes) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o640), "wb") as file:
        file.write(contents)


def pair(stem: Path, user: str, groups: list[str], ca: Pair | None) -> Pair:
    certificate_file, key_file = Path(f"{stem}.pem"), Path(f"{stem}-key.pem")
    if certificate_file.exists():
        certificate = x509.load_pem_x509_certificate(certificate_file.read_bytes())
        key = serialization.load_pem_private_key(key_file.read_bytes(), None)
        is_fresh = certificate.not_valid_after_utc > NOW + datetime.timedelta(days=11)
        if is_fresh and certificate.public_key() == key.public_key():
            return certificate, key
    key = ec.generate_private_key(ec.SECP256R1())
    organisations = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    subject = x509.Name([*organisations, x509.NameAttribute(NameOID.COMMON_NAME, user)])
    builder = x509.CertificateBuilder(
        issuer_name=ca[0].subject if ca else subject,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=NOW - datetime.timedelta(minutes=5),
        not_valid_after=NOW + datetime.timedelta(days=28 if ca else 3650),
    ).add_extension(x509.BasicConstraints(ca=not ca, path_length=None), True)
    if ca:
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
        builder = builder.add_extension(usage, False)
    certificate = builder.sign(ca[1] if ca else key, hashes.SHA256())
    plain = serialization.NoEncryption()
    write(key_file, key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, plain))
    write(certificate_file, certificate.public_bytes(PEM))
    return certificate, key


def apply(inventory: dict, out: Path) -> None:
    for folder in ("pki", "ca"):
        (out / folder).mkdir(parents=True, exist_ok=True)
    cas = {name: pair(out / "ca" / name, name, [], None) for name in inventory["issuers"]}

    @functools.cache
    def setting(key: str, path: str) -> dict[str, str]:
        if inventory.get("embed", True):
            return {f"{key}-data": base64.b64encode(Path(path).read_bytes()).decode()}
        return {key: path}

    @functools.cache
    def credentials(issuer: str, user: str) -> dict[str, str]:
        groups = [
            group
            for rule in inventory["rbac_groups"]
            if any(fnmatch.fnmatchcase(user, pattern) for pattern in rule["users"])
            for group in rule["add"]
        ]
        stem = out / "pki" / f"{issuer}__{user}"
        pair(stem, user, groups, cas[issuer])
        key = setting("client-key", f"{stem}-key.pem")
        return setting("client-certificate", f"{stem}.pem") | key

    for name, cluster in inventory["clusters"].items():
        entry = {"server": cluster["server"]}
        if cluster.get("ca") != "system":
            entry |= setting("certificate-authority", f"{out}/ca/{cluster['issuer']}.pem")
        for service, settings in inventory["services"].get(cluster["group"], {}).items():
            for user in (item["name"] for item in settings["usernames"]):
                qualified = f"{user}-{name}"
                context = {"cluster": name, "user": qualified, "namespace": service}
                config = {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "clusters": [{"name": name, "cluster": entry}],
                    "users": [{"name": qualified, "user": credentials(cluster["issuer"], user)}],
                    "contexts": [{"name": qualified, "context": context}],
                    "current-context": qualified,
                }
                text = yaml.dump(config, Dumper=yaml.CSafeDumper).encode()
                for label in [name, *cluster.get("aliases", [])]:
                    path = out / f"{user}-{label}.config"
                    if not path.exists() or path.read_bytes() != text:
                        write(path, text)


if __name__ == "__main__":
    source, folder = sys.argv[1:]
    apply(yaml.load(Path(source).read_bytes(), yaml.CSafeLoader), Path(folder).absolute())
