"""Turning results into tables, plots and files. Nothing here runs a program."""
