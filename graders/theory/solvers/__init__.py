"""Follows the student's own SMO step by step, to find the first thing that goes wrong.

Start at `explain`. `run` finds the steps in a recording, and `step` knows which values belong in
one. The rules are in `step_rules` and `loop_rules`. A rule returns a sentence and the value that
it saw go wrong, and `Finding.lines` follows that value back to a line.

Students get this folder, so steps are judged by the certificates and never computed.
"""
