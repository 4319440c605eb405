"""From two fingerprints to a verdict. docs/verdicts.md walks through it."""
