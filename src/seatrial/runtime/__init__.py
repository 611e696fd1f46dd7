"""The driver: it performs the steps that the core decides on."""
