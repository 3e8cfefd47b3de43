import sys

from tfdegen.cli import main

sys.exit(main())
