"""What users of a release rely on, as that release recorded it. See `record.py`."""
