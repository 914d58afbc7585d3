"""Lets student code call a correct version of an earlier task, without ever holding its code.

The correct code runs in a worker of its own, which `serving` answers for. The student's worker has
only `proxies`, whose calls the judge passes on. `values` is how both write what they send.
"""
