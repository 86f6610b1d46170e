"""The public objects. `wgrt` exports them; this package's own layout may change."""
