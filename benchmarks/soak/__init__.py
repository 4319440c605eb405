"""Workers under thousands of faults, checked against a serial replay."""
