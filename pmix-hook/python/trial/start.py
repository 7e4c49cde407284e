"""Has a Python count PyTorch's steps for a trial. Even Python 2 must be able to read this file.

The plugin puts this folder first in PYTHONPATH, where the file is installed as sitecustomize and as
usercustomize. It says nothing if it cannot work.
"""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
try:
    if sys.hexversion >= 0x03070000:
        import cosched_torch

        cosched_torch.begin()
except Exception:
    pass
sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _here]

# The module that this one hides takes its place. If there is none, site.py passes over the error.
_this = sys.modules.pop(__name__)
__import__(__name__)
