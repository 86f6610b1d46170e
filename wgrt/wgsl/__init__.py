"""The built-in shaders, and their loader."""
