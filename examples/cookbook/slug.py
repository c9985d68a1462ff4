"""A mapper that needs a package which the hosts lack."""

import sys

import slugs  # type: ignore[import-not-found]

for line in sys.stdin:
    print(slugs.slugify(line))
