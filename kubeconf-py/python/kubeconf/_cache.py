"""The credential cache."""

from . import _native


def clear_credential_cache() -> int:
    """Deletes every cached reply of a credential plugin, and returns how many there were."""
    return _native.clear_credential_cache()
