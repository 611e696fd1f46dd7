"""Agent Skills: reading, finding, disclosing, checking and installing them."""
