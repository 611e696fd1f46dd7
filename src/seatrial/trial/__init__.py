"""Evidence about an agent: the proof of its checker, and its scores on cases."""
