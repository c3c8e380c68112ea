"""`kubeconf.generated` with `via`. Salt has no network here, so no cluster can answer."""

import json
import uuid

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


def test_a_credential_that_is_not_due_stays(salt, kubeconf, apiserver, tmp_path):
    account, admin = f"minion-{uuid.uuid4()}", apiserver.admin_config
    apiserver.kubectl("create", "serviceaccount", account)
    kubeconf("generate", f"--via={admin}", f"--service-account={account}", "--into=new")
    results = []
    for times in ("renew_before: 6h", "renew_before: 20h, lifetime: 30h"):
        options = f"via: {admin}, service_account: {account}, {times}"
        states = f"{tmp_path}/new: {{kubeconf.generated: [{options}]}}"
        [dry] = salt.apply(states, "test=True").values()
        results.append(dry["result"])
    assert results == [True, None]
