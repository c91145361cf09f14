"""Solvers of the one dual problem that `problem.py` states, and their parts."""
