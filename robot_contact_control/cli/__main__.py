"""`python -m robot_contact_control.cli` is `contact-control`."""

import sys

from robot_contact_control.cli.main import main

sys.exit(main())
