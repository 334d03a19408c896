"""What the controller drives: simulators and arms, behind one small interface."""
