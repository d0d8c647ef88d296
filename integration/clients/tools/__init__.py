"""Tests of the tools that stand on a driver. Their pins clash, so ../test_tools.py runs each in its own environment."""
