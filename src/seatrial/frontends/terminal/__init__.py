"""Drawing on a terminal: colour, prompts and the live foot of the screen."""
