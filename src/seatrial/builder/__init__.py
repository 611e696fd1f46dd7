"""From a sentence to an agent folder.

A small model cannot design a contract in one go. So the builder asks small questions, each under a
tight schema, and checks each answer in code. Every question is an ordinary run, whose verifier is
that code. A strong model writes scripts too, in `authored`.
"""
