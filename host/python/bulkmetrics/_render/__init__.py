"""Formats a report's JSON document for the terminal, as HTML and as plots."""
