"""From a running driver to a checked parameter file, in small, slow, confirmed steps."""
