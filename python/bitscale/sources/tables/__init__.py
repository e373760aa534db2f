"""The second stage: finding the table among the cells, and reading its columns."""
