import sys

from wgrt.cli import main

sys.exit(main())
