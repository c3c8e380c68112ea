"""An OpenID Connect issuer that takes each refresh token once."""

import base64
import json
import secrets
import threading
import time
from urllib.parse import parse_qsl, unquote_plus

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

CLIENT, SECRET = "kube client", "zqxj &=+:~*é"


def encode(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class Issuer:
    """Answers for `scripted`. Set `url` to the server's. A test may change `style` and `alter`."""

    def __init__(self):
        self._key = rsa.generate_private_key(65537, 2048)
        self._unspent, self._lock = {}, threading.Lock()
        self.url = None
        self.reset()

    def reset(self):
        self.style, self.alter, self.grants = "header", lambda tokens: (200, tokens), []

    def id_token(self, user, seconds):
        claims = {"iss": self.url, "aud": CLIENT, "sub": user, "exp": int(time.time()) + seconds}
        parts = ({"alg": "RS256"}, claims | {"jti": secrets.token_hex()})
        signed = ".".join(encode(json.dumps(part).encode()) for part in parts)
        signature = self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256())
        return f"{signed}.{encode(signature)}"

    def refresh_token(self, user):
        token = f"zqxj/{secrets.token_hex(4)}+="
        self._unspent[token] = user
        return token

    def login(self, user="ann", seconds=-60):
        """The settings of an auth provider, but for the issuer's CA."""
        return {
            "idp-issuer-url": self.url,
            "client-id": CLIENT,
            "client-secret": SECRET,
            "id-token": self.id_token(user, seconds),
            "refresh-token": self.refresh_token(user),
        }

    def accepts(self, refresh_token):
        return refresh_token in self._unspent

    def __call__(self, request):
        if request.path == "/.well-known/openid-configuration":
            urls = {"token_endpoint": f"{self.url}/token?a=b", "jwks_uri": f"{self.url}/keys"}
            return 200, {"issuer": self.url} | urls
        if request.path == "/keys":
            modulus = encode(self._key.public_key().public_numbers().n.to_bytes(256, "big"))
            return 200, {"keys": [{"kty": "RSA", "alg": "RS256", "n": modulus, "e": "AQAB"}]}
        if request.path == "/token?a=b":
            return self._grant(request)
        return 404, {}

    def _grant(self, request):
        self.grants.append(request)
        form = dict(parse_qsl(request.body.decode()))
        login = base64.b64decode(request.headers.get("Authorization", "Basic ")[6:]).decode()
        named = {
            "header": [*map(unquote_plus, login.split(":"))],
            "form": [form.get("client_id"), form.get("client_secret")],
        }
        if named[self.style] != [CLIENT, SECRET]:
            return 401, {"error": "invalid_client"}
        with self._lock:
            user = self._unspent.pop(form["refresh_token"], None)
        if user is None:
            return 400, {"error": "invalid_grant", "error_description": form["refresh_token"]}
        tokens = {"id_token": self.id_token(user, 3600), "refresh_token": self.refresh_token(user)}
        return self.alter({"access_token": "unused", "token_type": "Bearer"} | tokens)
