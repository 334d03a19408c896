# With no sensor: approach a table, wipe it at 10 N, hit a wall that nobody announced, and recover.
format_version: 1
sensor: false
bodies:
  - {name: table, shape: box, size: [0.2, 0.2, 0.02], position: [-0.05, 0, -0.06], friction: 0.3}
  - {name: wall, shape: box, size: [0.12, 0.02, 0.1], position: [0, 0.13, -0.025]}
steps:
  - move: {to: [0, 0, -0.03], speed: 0.05}
  - wipe: {force: 10, radius: 0.05, speed: 0.05}
  - move: {to: [0, 0, 0], speed: 0.1}
  - move: {to: [0, 0.22, 0], speed: 0.1}
success:
  force_rms_error: {max: 3}
  unexpected_contacts: {min: 1}
  false_alarms: {max: 0}
  back_off: {min: 0.005}
  goal_error: {max: 0.02}
