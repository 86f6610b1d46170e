"""The methods of `Array`, a family to a module. They call kernels, and not `xp`'s functions."""
