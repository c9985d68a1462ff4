"""Prints each JSON line in one spelling, and crashes on a line that is not JSON."""

import json
import sys

for line in sys.stdin:
    print(json.dumps(json.loads(line), sort_keys=True))
