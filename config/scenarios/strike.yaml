# Strike a pad at 0.3 m/s. It is said to be 15 cm below the tool, and is 7 mm nearer.
format_version: 1
bodies:
  - {name: pad, shape: box, size: [0.16, 0.16, 0.06], position: [0, 0, -0.173], stiffness: 5.0e+3}
steps:
  - skill: {name: strike, position: [0, 0, -0.15], direction: [0, 0, -1], speed: 0.3}
success:
  peak_force: {min: 20, max: 80}
  unexpected_contacts: {max: 0}
  false_alarms: {max: 0}
