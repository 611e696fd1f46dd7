"""The agent folder. It is data: loading it runs nothing."""
