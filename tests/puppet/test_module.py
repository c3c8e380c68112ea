"""The resource type and the functions, under real `puppet apply`."""

import json

import pytest
import yaml

from peers.pages import EXAMPLE_SERVER, GUIDES_SERVER, examples
from peers.programs import ROOT, free_port

TYPE_EXAMPLE, INSTALL_EXAMPLE, FILE_EXAMPLE = examples("automation.md", "puppet")
FUNCTION_EXAMPLE = examples("reference/automation.md", "puppet")[1]


def on_this_host(example, apiserver, out):
    return (
        example.replace("/etc/kubernetes", str(out))
        .replace("/etc/ssl/kube", str(apiserver.folder))
        .replace(EXAMPLE_SERVER, apiserver.url)
        .replace(GUIDES_SERVER, apiserver.url)
    )


def inventory(users, server="'https://east.test'"):
    return f"""{{
      'version'  => 1,
      'issuers'  => {{ 'lab' => {{ 'local' => {{ 'create' => true }} }} }},
      'clusters' => {{ 'east' => {{ 'server' => {server}, 'issuer' => 'lab' }} }},
      'services' => {{ 'east' => {{ 'shop' => {{ 'usernames' => [{users}] }} }} }},
    }}"""


def resource(out, data, more=""):
    return f"kubeconf_inventory {{ '{out}': output_dir => '{out}', inventory => {data}, {more} }}\n"


def test_a_dry_run_then_changes_then_none(puppet, apiserver, out, whoami):
    manifest = on_this_host(TYPE_EXAMPLE, apiserver, out)
    files = [out / "pki/prod__shop-key.pem", out / "pki/prod__shop.pem", out / "shop-east.config"]

    dry = puppet.apply(manifest, "--noop", code=0)
    assert not out.exists() and dry.report["noop_pending"] == "true"
    changed = puppet.apply(manifest, code=2)
    *lines, summary = changed.messages()
    assert sorted(line.split(": ")[0] for line in lines) == [f"create {file}" for file in files]
    assert dry.messages()[:-1] == [f"would {line}" for line in lines]
    assert summary == "3 changed"
    assert whoami(files[2])["username"] == "shop"
    assert puppet.apply(manifest, code=0).messages() == []

    files[2].chmod(0o600)
    assert "its mode is 0600, not 0640" in puppet.apply(manifest, code=2).messages()[0]


def test_the_run_that_installs_the_program_also_uses_it(puppet, out):
    program, files = puppet.folder / "bin/kubeconf", puppet.folder / "modules/profile/files"
    files.mkdir(parents=True)
    program.rename(files / "kubeconf")
    install = INSTALL_EXAMPLE.replace("/usr/local/bin/kubeconf", str(program))
    puppet.apply(resource(out, inventory("{ 'name' => 'a' }")) + install, code=2)
    assert (out / "a-east.config").exists()


def test_unquoted_modes_orphans_and_notification(puppet, out):
    users = "{ 'name' => 'a', 'mode' => 0640 }, { 'name' => 'b', 'mode' => 640 }"
    after = f"exec {{ '/bin/touch {out}/told': refreshonly => true }}"
    puppet.apply(f"{resource(out, inventory(users))} ~> {after}", code=2)
    assert [(out / f"{name}-east.config").stat().st_mode & 0o777 for name in "ab"] == [0o640] * 2
    assert (out / "told").exists()

    fewer = inventory("{ 'name' => 'a', 'mode' => '0640' }")
    warnings = puppet.apply(resource(out, fewer), code=0).messages("warning")
    assert any("b-east.config has left the inventory" in line for line in warnings)
    puppet.apply(resource(out, fewer, "prune => true"), code=2)
    assert [file.name for file in out.glob("*.config")] == ["a-east.config"]


def test_mass_deletion_needs_max_delete(puppet, out):
    puppet.apply(resource(out, inventory("{ 'name' => 'a' }, { 'name' => 'b' }")), code=2)
    empty = inventory("")
    for flags in (["--noop"], []):
        run = puppet.apply(resource(out, empty, "prune => true"), *flags, code=4)
        assert "`max_delete`" in run.messages("err")[0] and len(list(out.glob("*.config"))) == 2
    puppet.apply(resource(out, empty, "prune => true, max_delete => 2"), code=2)
    assert list(out.glob("*.config")) == []


def test_a_service_restarts_only_when_its_own_file_changes(puppet, out, tmp_path):
    log = tmp_path / "restarts"
    commands = f"start => '/bin/true', status => '/bin/true', restart => '/bin/echo >> {log}'"
    service = f"service {{ 'shop': ensure => running, provider => base, {commands} }}\n"
    watcher = FILE_EXAMPLE.replace("/etc/kubernetes", str(out))

    def restarts(*flags, users="{ 'name' => 'shop' }, { 'name' => 'b' }", more="", code=2):
        log.write_text("")
        run = puppet.apply(
            service + watcher + resource(out, inventory(users), more), *flags, code=code
        )
        return len(log.read_text()), "Would have triggered" in run.log

    assert restarts() == (1, False)
    assert restarts(more="rotate_key => 'b'") == (0, False)
    assert restarts("--noop", more="rotate_key => ['shop']", code=0) == (0, True)
    assert restarts(code=0) == (0, False)
    # The file changes in a run that fails in part, so the restart comes with the next.
    failing = {
        "users": "{ 'name' => 'shop', 'mode' => 400 }",
        "more": "prune => true, max_delete => 0",
    }
    assert restarts(**failing, code=4) == (0, False)
    assert restarts(users=failing["users"]) == (1, False)


def test_inventories_share_a_folder_only_under_names_of_their_own(puppet, out):
    def both(more):
        one, two = (inventory(f"{{ 'name' => '{name}', 'mode' => 400 }}") for name in "ab")
        return resource(out, one, "prune => true") + resource(f"{out}/", two, more)

    errors = puppet.apply(both(""), code=4).messages("err")
    assert ["its own `name`" in error for error in errors] == [True] * 2 and not out.exists()
    puppet.apply(both("inventory_name => 'b'"), code=2)
    puppet.apply(both("inventory_name => 'b'"), code=0)
    assert [file.stat().st_mode & 0o777 for file in out.glob("*.config")] == [0o400] * 2


def test_one_resource_does_not_run_anothers_deferred_early(puppet, tmp_path):
    token = tmp_path / "token"
    token.write_text("old")
    later = inventory(f"{{ 'name' => 'a', 'token' => Deferred('binary_file', ['{token}']) }}")
    steps = [
        resource(tmp_path / "first", inventory("")),
        f"file {{ '{token}': content => 'new' }}",
        resource(tmp_path / "second", later),
    ]
    puppet.apply(" -> ".join(steps), "--no-preprocess_deferred", code=2)
    assert "token: new" in (tmp_path / "second/a-east.config").read_text()


def test_a_signer_that_is_down_fails_the_resource(puppet, out, tmp_path):
    (tmp_path / "key").write_text("00" * 16)
    # Puppet has a loopback of its own, where nothing listens.
    cfssl = f"'url' => 'http://127.0.0.1:{free_port()}', 'auth_key_file' => '{tmp_path}/key'"
    data = inventory("{ 'name' => 'a' }, { 'name' => 'b', 'token' => 'hunter2' }")
    data = data.replace("'local' => { 'create' => true }", f"'cfssl' => {{ {cfssl} }}")
    run = puppet.apply(f"{resource(out, data)} -> file {{ '{out}/next': content => '' }}", code=4)
    assert run.report["status"] == "failed" and "127.0.0.1" in run.messages("err")[0]
    assert run.messages()[0].startswith(f"create {out}/b-east.config")
    assert [file.name for file in out.glob("[!.]*") if file.is_file()] == ["b-east.config"]


@pytest.mark.parametrize("deferral", ["--preprocess_deferred", "--no-preprocess_deferred"])
def test_sensitive_values_reach_the_files_and_nothing_else(puppet, tmp_path, deferral):
    def user(token):
        return inventory(f"{{ 'name' => 'a', 'token' => {token} }}")

    later = "Deferred('join', [['hunter', '2']])"
    good = {
        "nested": user("Sensitive('hunter2')"),
        "whole": "Sensitive({})".format(user("'hunter2'")),
        "deferred": user(f"Sensitive({later})"),
        "named": inventory("{ 'name' => Sensitive('hunter2.x') }"),
    }
    bad = {
        "mode": inventory("{ 'name' => 'a', 'mode' => Sensitive(\"\\n\\\"hunter2\\u00e9\") }"),
        "all": "Sensitive({})".format(inventory("{ 'name' => 'a', 'mode' => 'hunter2' }")),
    }
    manifest = "".join(resource(tmp_path / name, data) for name, data in (good | bad).items())
    run = puppet.apply(manifest, "--debug", "--trace", deferral, code=6)
    assert "hunter2" not in run.log + puppet.records()
    assert "puppet\n" in puppet.records() and "Unable to mark" not in run.log
    for name in good:
        assert "hunter2" in next((tmp_path / name).glob("*.config")).read_text()
    errors = run.messages("err")
    assert len(errors) == len(bad) and all("[redacted]" in error for error in errors)


def test_faults_are_named(puppet, tmp_path):
    good = inventory("{ 'name' => 'a' }")
    cases = {
        'services.east.shop.usernames.0: the key "nme"': (inventory("{ 'nme' => 'a' }"), ""),
        "clusters.east.server: ": (inventory("", server="'ftp://east.test'"), ""),
        "`no_owner`": (inventory("{ 'name' => 'a', 'owner' => 'nobody-at-all' }"), ""),
        "cannot run kubeconf": (good, f"command => '{tmp_path}/no such; program'"),
        "put it in quotes": (inventory("{ 'name' => 'a', 'token' => 007123 }"), ""),
        "Puppet's mask": (inventory("{ 'name' => 'a', 'token' => \"${Sensitive('a')}\" }"), ""),
        "must be a hash": ("'inventory.yaml'", ""),
    }
    manifest = "".join(resource(tmp_path / f"o{i}", *it) for i, it in enumerate(cases.values()))
    errors = puppet.apply(manifest, code=4).messages("err")
    for words, error in zip(cases, errors, strict=True):
        assert words in error and "--" not in error
    assert "give one of" in puppet.apply("kubeconf_inventory { 'a': }", code=1).log


def test_the_functions(puppet, apiserver, out, tmp_path, whoami):
    out.mkdir()
    puppet.hiera = [tmp_path / "secrets.yaml"]
    puppet.hiera[0].write_text(f"ci_token: {apiserver.TOKEN}")
    manifest = f"""{on_this_host(FUNCTION_EXAMPLE, apiserver, out)}
      $text = kubeconf::render(Sensitive({{ 'domain' => 'a.test', 'token' => lookup('ci_token') }}))
      notice("rendered ${{text}}")
      file {{ '{out}/direct': content => $text }}
      $later = Deferred('kubeconf::names', ['kubelet', 'a.test'])
      notify {{ 'names': message => $later, noop => true }}
    """
    dry = puppet.apply(manifest, "--noop", code=0)
    assert list(out.iterdir()) == []
    assert "rendered Sensitive [value redacted]" in dry.log and "kubelet-a.test" in dry.log
    (out / "direct").write_text("old")
    run = puppet.apply(manifest, "--show_diff", "--verbose", code=2)
    assert apiserver.TOKEN not in dry.log + run.log + puppet.records()
    assert whoami(out / "ci-east.example.org.config")["username"] == "token-user"
    assert yaml.safe_load((out / "direct").read_text())["users"] == [
        {"name": "admin-a.test", "user": {"token": apiserver.TOKEN}}
    ]
    puppet.apply(manifest, code=0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("'domain' => 'a.test', 'token' => 't', 'into' => 'OUT'", "takes no `into`"),
        ("'domain' => 'a.test', 'ca_cert' => 'OUT', 'ca_key' => 'OUT'", "takes no `ca_key`"),
        ("'domain' => Sensitive('hunter2!'), 'token' => 't'", "[redacted]"),
    ],
)
def test_render_refuses(puppet, out, options, words):
    log = puppet.apply(f"kubeconf::render({{ {options.replace('OUT', str(out))} }})", code=1).log
    assert words in log and "hunter2" not in log and not out.exists()


def test_the_module_has_the_programs_version(kubeconf):
    metadata = json.loads((ROOT / "kubeconf-cli/puppet/metadata.json").read_text())
    assert kubeconf("--version").stdout.split() == ["kubeconf", metadata["version"]]
