"""An answer job with ready-made checks: text goes in, and flat JSON under a schema comes out."""
