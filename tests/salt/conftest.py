import pytest

from peers.saltcall import CURRENT, LONG_TERM, Salt


@pytest.fixture(
    params=[CURRENT, pytest.param(LONG_TERM, marks=pytest.mark.systems)],
    ids=["current", "long-term"],
)
def salt(request, tmp_path):
    return Salt(tmp_path, program=request.param)
