#!/usr/bin/env python
"""`mmvi2clr test`, from this checkout."""

import sys
from pathlib import Path

if __name__ == '__main__':
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    from mmvi2clr.cli import main

    sys.exit(main(['test', *sys.argv[1:]]))
