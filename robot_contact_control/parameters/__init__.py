"""One schema for every parameter: types, units, bounds and defaults."""
