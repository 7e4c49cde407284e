"""Aligns the collector of any Python in a step with --cosched=CLASS,gc.

The plugin puts this folder first in PYTHONPATH. Even Python 2 must be able to read this file.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]

if sys.hexversion >= 0x03090000 and sys.implementation.name == "cpython":
    try:
        import ctypes

        ctypes.PyDLL(os.path.join(_here, "../../libcosched-gc.so.1")).cosched_gc_start()
    except (ImportError, OSError) as error:
        if os.environ.get("SLURM_PROCID", "0") == "0":
            sys.stderr.write("cosched: this Python's collector is left alone: " + str(error) + "\n")

# The module that this one hides takes its place. If there is none, site.py passes over the error.
_this = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
