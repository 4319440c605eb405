"""What is built beside the detector, to check or use its verdicts."""
