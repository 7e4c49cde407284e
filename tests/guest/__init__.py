"""Virtual machines for the tests that need another kernel, clock or Debian. See docs/tested.md."""

from lab import paths

CACHE = paths.CHECKOUT / "build/guests"
MOUNT = "/mnt"  # where guests and chroots see the checkout
