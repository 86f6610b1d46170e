"""The shaders, and the code that reads WGSL."""
