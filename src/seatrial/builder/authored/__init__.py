"""The path for a strong model, which writes an agent's check scripts and tools itself.

There are four questions, each in a conversation of its own: the contract, the cases, the checker
and the agent. The checker's author sees only some of the cases, and the agent's author sees neither
cases nor checker. What the model writes is run only in the sandbox, and is saved under names that
code chooses.
"""
