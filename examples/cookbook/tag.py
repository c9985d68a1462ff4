"""Mapper of a join: prints each row of users or orders as key, side, cell."""

import csv
import json
import sys

for row in csv.DictReader(sys.stdin):
    # JSON keeps a cell's tabs and line ends out of the line.
    if "name" in row:
        print(row["id"], 1, json.dumps(row["name"]), sep="\t")
    else:
        print(row["user_id"], 2, json.dumps(row["item"]), sep="\t")
