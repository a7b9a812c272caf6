"""Spreadsheets, as tables that SQL can be asked about. Only workers import these."""
