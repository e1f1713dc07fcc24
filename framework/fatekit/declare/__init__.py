"""Declaring a pipeline: its slots, their options, and the checks that need no data."""
