"""Search for a skill, fetch it into quarantine, audit it, and install it after consent."""
