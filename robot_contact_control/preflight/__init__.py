"""Judges a live arm by what its driver publishes, before it gets any torque."""
