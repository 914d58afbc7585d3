"""Follows the student's own SMO step by step, to find the first thing that goes wrong.

Start at `solver_diagnosis` or `step_diagnosis`. `run` and `multipliers` find the steps in a
recording. `quantities` recognises the values that a right step works with. `first_fault` goes
through the steps, and most other modules each explain one kind of fault.

The names below are the sections of the handout that the messages point to.
"""

INTERVAL = "handout/smo.md#the-interval"
STEP = "handout/smo.md#the-pair-step"
NEW_BIAS = "handout/smo.md#the-new-bias"
EQUAL_POINTS = "handout/smo.md#duplicate-points"
QUIET_SWEEPS = "handout/smo.md#quiet-sweeps-for-simplified_smo"
GAP = "handout/smo.md#the-gap-for-solve_smo"
CACHE = "handout/smo.md#the-error-cache"
