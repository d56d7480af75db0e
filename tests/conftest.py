import os

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("helpers")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def pytest_runtest_setup(item):
    for marker, reason in {"installs": "installs packages", "slow": "takes seconds"}.items():
        if item.get_closest_marker(marker) and not os.environ.get("CI"):
            pytest.skip(f"{reason}; set CI=true to run it")
    lab = getattr(getattr(item, "callspec", None), "params", {}).get("lab")
    if lab in ("dqn", "a3c"):
        pytest.importorskip("torch")
