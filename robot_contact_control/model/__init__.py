"""From a URDF or xacro description to the rigid-body model of one serial chain."""
