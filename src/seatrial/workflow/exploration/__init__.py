"""Walk every path of a machine on sets of values, and prove or break its properties."""
