"""Runs student code in another process, within limits.

The judge's side is `client`, `launch` and `watchdog`. All the rest runs in the worker, which
imports nothing else of svmgrade. `wire` is what they speak.
"""
