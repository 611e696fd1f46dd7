"""What the model is told and shown."""
