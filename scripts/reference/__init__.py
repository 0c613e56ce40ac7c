"""An independent reference for the random programs of tests/conformance. It shares no code with the generator."""
