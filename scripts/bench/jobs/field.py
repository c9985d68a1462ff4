"""Prints one field of each JSON line, and dies on a line that is not JSON.

Each start adds a line to the file that $STARTS names.
"""

import json
import os
import sys

with open(os.environ["STARTS"], "a") as starts:
    print(file=starts)
for line in sys.stdin:
    print(json.loads(line)["user"])
