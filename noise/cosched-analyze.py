"""Run by `cosched` for its subcommands that are written in Python."""

import sys

from analysis.command import main

sys.exit(main(sys.argv[1], sys.argv[2:]))
