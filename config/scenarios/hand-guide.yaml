# A hand leads the tool sideways and then up, and lets go. There is no sensor.
format_version: 1
sensor: false
parameters:
  mode: admittance
steps:
  - push: {force: [0, 15, 0], duration: 1.2}
  - wait: {duration: 0.5}
  - push: {force: [0, 0, 15], duration: 1.2}
  - wait: {duration: 1.0}
success:
  hand_travel: {min: 0.03}
  final_speed: {max: 0.002}
