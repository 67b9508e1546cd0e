"""Loads named columns from tables and files, with DuckDB for parsing, joins and SQL."""
