# Find a table 1 cm below the tool, and press on it with 10 N.
format_version: 1
bodies:
  - {name: table, shape: box, size: [0.16, 0.16, 0.02], position: [0, 0, -0.02]}
steps:
  - press: {force: 10, duration: 2.5}
success:
  force_rms_error: {max: 2}  # which holds without a sensor too
  contact_lost: {max: 0}
  peak_force: {max: 40}
  false_alarms: {max: 0}
