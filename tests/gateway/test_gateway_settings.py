import pytest

from breeze.common.settings import SettingsError
from breeze.gateway.settings import GatewaySettings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("rate_limit_completion", "10/minute;100"),
        ("orchestrator_targets", "gpu..internal:50051"),
        ("orchestrator_targets", "g" * 64 + ":50051"),
        ("shutdown_grace_seconds", "inf"),
    ],
)
def test_a_setting_that_would_be_ignored_or_crash_later_is_named(name, value):
    with pytest.raises(SettingsError, match=name.upper()):
        GatewaySettings.load(api_key="k", **{name: value})
