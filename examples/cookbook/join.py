"""Reducer of a join: a user's name arrives before that user's orders."""

import csv
import json
import sys

output = csv.writer(sys.stdout, lineterminator="\n")
user, name = None, None
for line in sys.stdin:
    key, side, cell = line.split("\t")
    if side == "1":
        user, name = key, json.loads(cell)
    elif key == user:
        output.writerow([name, json.loads(cell)])
