# Move into a wall that nobody announced, feel it without a sensor, back off and go over it.
format_version: 1
sensor: false
bodies:
  - {name: wall, shape: box, size: [0.12, 0.02, 0.08], position: [0, 0.09, -0.015]}
steps:
  - move: {to: [0, 0.18, 0], speed: 0.1}
success:
  unexpected_contacts: {min: 1}
  false_alarms: {max: 0}
  detection_latency: {max: 0.1}
  back_off: {min: 0.005}
  goal_error: {max: 0.02}
