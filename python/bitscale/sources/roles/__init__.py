"""The third stage: what each row and column of a table is, for each kind of data.

These modules know nothing of files. Each gives one of the `records`, or refuses.
"""
