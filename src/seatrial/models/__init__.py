"""Models: wire codecs, transport, prices and the embedded model."""
