"""Your work: one module a stage. Replace each `raise NotImplementedError`.

One module can use another, as in `from .module import function`.
"""
