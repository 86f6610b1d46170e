"""What stands behind the public objects. Nothing here knows their classes."""
