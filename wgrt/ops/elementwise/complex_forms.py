"""The rows whose complex form is more than their own WGSL with a complex T."""

from wgrt.ops.elementwise.rows import Definition

# By a row's name: its definitions for the kind "c", or for the carrier "C64" or "C128".
COMPLEX_FORMS: dict[str, dict[str, Definition]] = {}
