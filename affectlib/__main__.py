"""``python -m affectlib`` is the ``affectlib`` command."""

import sys

from .toolkit.command import launch

sys.exit(launch())
