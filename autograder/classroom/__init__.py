"""The round and its policy: which attempt counts, penalties and totals.

It calls the store and the workers, and knows no exchange or LMS.
"""
