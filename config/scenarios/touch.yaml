# Move until touch: a stiff table is said to be 15 cm below the tool, and is 2 mm nearer.
format_version: 1
parameters:
  approach: {force: 10, force_limit: 20, uncertainty: 0.003}
bodies:
  - {name: table, shape: box, size: [0.16, 0.16, 0.02], position: [0, 0, -0.158], stiffness: 1.0e+6}
steps:
  - approach: {to: [0, 0, -0.15]}
success:
  peak_force: {max: 20}
  force_rms_error: {max: 2}
  contact_lost: {max: 0}
  false_alarms: {max: 0}
