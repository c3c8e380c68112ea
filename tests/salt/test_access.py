"""`kubeconf.generated` with `via`. Salt has no network here, so no cluster can answer."""

import json

from peers.programs import free_port


def test_only_a_real_run_asks_the_cluster(salt, config, tmp_path):
    server = f"https://127.0.0.1:{free_port()}"
    admin = config(server, {"token": "hunter2"})
    states = f"{tmp_path}/new: {{kubeconf.generated: [via: {admin}, service_account: minion]}}"
    [dry] = salt.apply(states, "test=True").values()
    assert dry["result"] is None and "minion-a" in json.dumps(dry["changes"])
    [real] = salt.apply(states, code=2).values()
    assert f"the cluster at {server}: connection failed" in real["comment"]
    assert not (tmp_path / "new").exists()
