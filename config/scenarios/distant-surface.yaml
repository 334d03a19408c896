# Press on a table that is 5 cm away. An integrator that wound up on the way would hit it hard.
format_version: 1
bodies:
  - {name: table, shape: box, size: [0.16, 0.16, 0.02], position: [0, 0, -0.06]}
steps:
  - press: {force: 10, duration: 2}
success:
  peak_force: {max: 20}
  force_rms_error: {max: 2}
  contact_lost: {max: 0}
  false_alarms: {max: 0}
