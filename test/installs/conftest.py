import os

import pytest


@pytest.fixture(scope="session")
def kernels(tmp_path_factory):
    """One cache for the installs whose own is not being tested."""
    return os.environ.get("NUMBA_CACHE_DIR") or str(tmp_path_factory.mktemp("kernels"))
