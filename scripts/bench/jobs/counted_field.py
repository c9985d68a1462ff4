"""Does what field.py does, and counts its own starts and the lines that it reads.

Each start leaves one file in the directory that the argument names. The file
holds the count of lines, and is mapped so that a killed process loses none.
"""

import json
import mmap
import os
import sys
import tempfile

COUNT_BYTES = 8

descriptor, _ = tempfile.mkstemp(dir=sys.argv[1])
os.ftruncate(descriptor, COUNT_BYTES)
count = memoryview(mmap.mmap(descriptor, COUNT_BYTES)).cast("Q")
for line in sys.stdin:
    count[0] += 1
    print(json.loads(line)["user"])
