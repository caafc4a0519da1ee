"""Whole jobs, from files to a report: what the commands scan, compare, monitor, reweight and topics run.

Each command reads its inputs, runs its method, and collects the :mod:`parts` of its report.
"""
