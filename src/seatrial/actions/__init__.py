"""Action spaces, the pure part: a vocabulary's declared rules, structured findings, and waivers."""
