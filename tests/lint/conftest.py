import json

import pytest

from peers.certificates import Authority


@pytest.fixture
def ca(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Writes a sound kubeconfig of one context, but for what the arguments change."""

    def write(file="config", cluster=None, user=None, context=None, name="a", mode=0o600, **top):
        cluster = {"server": "https://127.0.0.1:1"} | (cluster or {})
        config = {
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": "t"} if user is None else user}],
            "contexts": [
                {"name": name, "context": {"cluster": name, "user": name} | (context or {})}
            ],
            "current-context": name,
        }
        path = tmp_path / file
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(config | top, indent=1, default=str))
        path.chmod(mode)
        return path

    return write


@pytest.fixture
def lint(kubeconf):
    """The findings about some files, once the counts and exit code are seen to agree with them."""

    def lint(*files, flags=(), env=None):
        env = {"KUBECONFIG": ":".join(map(str, files))} | (env or {})
        done = kubeconf("lint", "-o", "json", *flags, env=env, code=None)
        report = json.loads(done.stdout)
        severities = [finding["severity"] for finding in report["findings"]]
        assert report["errors"] == severities.count("error")
        assert report["warnings"] == severities.count("warning")
        assert done.returncode == (3 if report["errors"] else 0)
        return report["findings"]

    return lint


@pytest.fixture
def codes(lint):
    return lambda *files, **options: sorted(found["code"] for found in lint(*files, **options))
