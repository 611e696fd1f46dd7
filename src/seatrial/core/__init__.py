"""The pure core: records, `fold` and `decide`. No I/O, no clock, no random source."""
