"""One file per control law. Each writes the torque that it wants into `state.torque`."""
