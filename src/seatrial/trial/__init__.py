"""Evidence about an agent: the proof of its checker."""
