# Wipe a circle of 5 cm radius at 5 cm/s and 10 N, on a table 1 cm below the tool.
format_version: 1
bodies:
  - {name: table, shape: box, size: [0.2, 0.2, 0.02], position: [-0.05, 0, -0.02], friction: 0.3}
steps:
  - wipe: {force: 10, radius: 0.05, speed: 0.05}
success:
  force_rms_error: {max: 2}  # which holds without a sensor too
  peak_force: {max: 40}
  false_alarms: {max: 0}
