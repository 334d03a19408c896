"""Online estimates of the surface, the gap to it, and the contact mode."""
