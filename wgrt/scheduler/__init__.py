"""Orders jobs, runs them on a driver thread, and wakes whoever waits for them."""
