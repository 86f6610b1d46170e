"""From a kernel's arguments to a `Plan`. Everything here is pure: no device is touched."""
