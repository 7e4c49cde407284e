"""What all tests share."""

import os

from lab import paths


def pytest_configure() -> None:
    # install-deps unpacks chrony instead of installing it, and not every PATH has sbin.
    tools = [str(paths.TOOLS / "usr" / folder) for folder in ("bin", "sbin")]
    os.environ["PATH"] = ":".join([os.environ.get("PATH", os.defpath), paths.SYSTEM_PATH, *tools])
