"""Tells the items of a download that may hold code from those that describe the class."""

import re

from svmgrade.submission.files import filenames
from svmgrade.submission.files.tree import Item

_PAPERWORK = re.compile(r"readme.*|index\.html|.*\.(csv|tsv|xlsx?|md|json|ya?ml|toml|log)", re.I)


def may_be_code(item: Item) -> bool:
    return item.is_folder or bool(filenames.kind_of(item.name))


def is_paperwork(item: Item) -> bool:
    return not may_be_code(item) and bool(_PAPERWORK.fullmatch(item.name))
