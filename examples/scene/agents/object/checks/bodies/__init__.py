"""Rigid bodies: what an object is made of, and how MuJoCo judges it, alone or in a room."""
