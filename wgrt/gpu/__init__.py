"""The only importer of wgpu. Everything here runs on a driver thread.

wgpu takes most of a second to import, so this file imports none of the modules that need it.
"""
