"""The phrases that are reworded for the command are held to the messages that they come from."""

import re

from peers.programs import ROOT

SOURCE = ROOT / "kubeconf-core/src"
WORDING = SOURCE / "error/wording.rs"
# These are never the key of a file, so a message that names one means the setting.
ONLY_SETTINGS = (
    "adopt|auth_provider|embed_certs|exec_command|max_delete|no_owner|offline|out|overwrite|prune|"
    "raw|rotate_key|rotate_keys|via"
)


def code_of(file):
    """The file without its comments and tests, and with each string on one line."""
    code = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
    return re.sub(r"\\\n\s*", "", re.sub(r"(?m)^\s*//.*", "", code))


def phrases():
    advice, with_settings = re.findall(r"= &\[(.*?)\];", code_of(WORDING), re.DOTALL)
    return re.findall(r'"(.*?)"', advice)[::2] + re.findall(r'"(.*?)"', with_settings)


def messages():
    files = [file for file in SOURCE.rglob("*.rs") if file != WORDING]
    return "\n".join(code_of(file) for file in files)


def test_each_phrase_is_in_a_message():
    # A message may fill in the name, or a list of names.
    text = messages()
    forms = {
        phrase: [phrase, re.sub(r"`.*`", "`{}`", phrase), re.sub(r"`.*`", "{}", phrase)]
        for phrase in phrases()
    }
    text = re.sub(r"\{\w+\}", "{}", text)
    assert len(forms) > 50
    assert [phrase for phrase in forms if not any(form in text for form in forms[phrase])] == []


def test_each_setting_in_a_message_is_in_a_phrase():
    text = messages()
    for phrase in phrases():
        text = text.replace(phrase, "")
    assert re.findall(rf".*`(?:{ONLY_SETTINGS})`.*", text) == []
