"""Stands for a package that `pip install --target packages` has put here."""

import re


def slugify(text: str) -> str:
    """Return the words of a text in lower case, joined by hyphens."""
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))
