"""Configs and targets in other processes."""

import copy
import os
import pickle
import shutil
from pathlib import Path

import kubeconf
import pytest


def again(value):
    return pickle.loads(pickle.dumps(value))


@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_workers_act_as_the_parent_would(python, apiserver, target, plugin, answer, method):
    target(plugin())
    answer(token=apiserver.TOKEN)
    Path("work.py").write_text(f"""
import multiprocessing, pathlib, kubeconf

def who(it):
    try:
        return (it.resolve() if isinstance(it, kubeconf.Config) else it).whoami().username
    except kubeconf.Error as error:
        return error.code

if __name__ == "__main__":
    config, text = kubeconf.load("c"), pathlib.Path("c").read_bytes()
    work = [config, kubeconf.load("c", trusted=False), kubeconf.load(text)]
    work += [kubeconf.load(text, trusted=True), config.resolve()]
    work += [config.resolve(allow_plugins=it) for it in (False, ["aws"], ["/bin/sh"])]
    work += [kubeconf.load("{apiserver.admin_config}").resolve(as_user="zoe")]
    pathlib.Path("c").unlink()
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        print(*pool.map(who, work))
""")
    user, untrusted, denied = "token-user", "untrusted", "plugin-failed"
    expected = [user, untrusted, untrusted, user, user, denied, denied, user, "zoe"]
    assert python("work.py").stdout.split() == expected


def test_nothing_depends_on_the_files_or_the_folder_of_the_moment(apiserver, config, tmp_path):
    shutil.copy(apiserver.ca.cert, "ca.crt")
    Path("token").write_text("stale")
    config(apiserver.url, {"tokenFile": "token"})
    Path("later").write_text("users: [{name: a}, {name: b, user: {token: hunter2}}]")
    loaded = kubeconf.load(["config", "gone", "later"])
    target = loaded.resolve(certificate_authority="ca.crt", namespace="web", request_timeout=90)
    stored = pickle.dumps(loaded), pickle.dumps(target)
    assert b"hunter2" not in stored[1]
    for name in ("config", "later"):
        Path(name).write_text("[")
    os.chdir("/")
    restored, restored_target = map(pickle.loads, stored)
    assert restored.files == loaded.files
    assert restored.to_dict(raw=True) == loaded.to_dict(raw=True)
    assert restored.resolve().explain(raw=True) == loaded.resolve().explain(raw=True)
    assert restored_target.explain(raw=True) == target.explain(raw=True)
    (tmp_path / "token").write_text(apiserver.TOKEN)
    assert restored_target.whoami().username == "token-user"


def test_masking_and_the_places_of_faults_survive():
    text = b"users:\n- name: a\n  user:\n    as: me\n      hunter2\n"
    target = kubeconf.load(text).resolve(user="a", server="https://a.test")
    assert "hunter2" in str(again(target).to_dict(raw=True))
    assert "hunter2" not in str(again(target).to_dict())
    mapping = kubeconf.load({"clusters": [{"name": "a", "cluster": {"server": "ftp://a"}}]})
    errors = []
    for loaded in (mapping, again(mapping)):
        with pytest.raises(kubeconf.InvalidError) as raised:
            loaded.resolve(cluster="a")
        errors.append(raised.value.faults)
    assert errors[0] == errors[1] and errors[0][0].line is None


def test_a_copy_shares_the_plugins_answer_and_a_pickle_holds_none(config, plugin, answer):
    answer(token="hunter2")
    loaded = kubeconf.load(config("https://a.test", plugin()))
    target = copy.deepcopy(copy.copy(loaded)).resolve()
    assert {it.token for it in (target, copy.copy(target), copy.deepcopy(target))} == {"hunter2"}
    assert len(Path("runs").read_text().split()) == 1 and b"hunter2" not in pickle.dumps(target)


def test_another_versions_pickle_is_refused():
    stored = pickle.dumps(kubeconf.load(b"").resolve(server="https://a.test"))
    version = kubeconf.__version__.encode()
    with pytest.raises(kubeconf.ParseError, match="version"):
        pickle.loads(stored.replace(version, b"9" * len(version)))
