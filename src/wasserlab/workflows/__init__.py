"""Whole jobs, from files to a report: what the commands scan, compare and topics run."""
