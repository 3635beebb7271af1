import sys

from mmvi2clr.cli import main

if __name__ == '__main__':
    sys.exit(main())
