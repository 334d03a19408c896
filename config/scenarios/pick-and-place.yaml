# Take a turned cube from a stand, carry it past a divider, and set it down in a bin.
format_version: 1
start: [0.5, 0.1, 0.45]
parameters:
  impedance.stiffness: [1000, 1000, 1000, 150, 150, 150]
  planner.speed: 0.3
  planner.acceleration: 2.0
  task.speed: 0.3
item: {name: cube, size: [0.05, 0.05, 0.05], mass: 0.1, position: [0.5, 0.2, 0.3],
       orientation: [0, 0, 0.382683, 0.923880]}
scatter: [0.01, 0.25]
ranges: {friction: [0.3, 0.7], stiffness: [0.5e5, 1.5e5], mass: [0.08, 0.12]}
bodies:
  - {name: table, shape: box, size: [0.7, 1.2, 0.04], position: [0.55, -0.05, 0.12], friction: 0.5}
  - {name: stand, shape: box, size: [0.1, 0.1, 0.135], position: [0.5, 0.2, 0.2075], friction: 0.5}
  - {name: divider, shape: box, size: [0.01, 0.1, 0.21], position: [0.35, 0.1, 0.245]}
steps:
  - pick_and_place: {place: [0.4, -0.3, 0.15], bin: [0.16, 0.16, 0.04]}
success:
  in_bin: {min: 1}
  placement_error: {max: 0.02}
  peak_force: {max: 20}
