"""Runs student code in another process, within limits.

`host/` is the judge's side. `child/` and `sandbox/` run in the worker, which imports no other
part of svmgrade. `protocol` lists the messages between the two, and `wire` carries them.
"""
