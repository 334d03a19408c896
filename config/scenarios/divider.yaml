# As pick-and-place, but the divider stands in the way, and the planner is not told of it.
format_version: 1
start: [0.5, 0.2, 0.45]
parameters:
  impedance.stiffness: [1000, 1000, 1000, 150, 150, 150]
  task.speed: 0.1
  reaction.reflex: retreat  # a plain stop leaves the cube leaning on the divider until the back-off
  reaction.retreat_distance: 0.005
item: {name: cube, size: [0.05, 0.05, 0.05], mass: 0.1, position: [0.5, 0.2, 0.3],
       orientation: [0, 0, 0.382683, 0.923880]}
scatter: [0.01, 0.25]
ranges: {friction: [0.3, 0.7], stiffness: [0.5e5, 1.5e5], mass: [0.08, 0.12]}
bodies:
  - {name: table, shape: box, size: [0.7, 1.2, 0.04], position: [0.55, -0.05, 0.12], friction: 0.5}
  - {name: stand, shape: box, size: [0.1, 0.1, 0.135], position: [0.5, 0.2, 0.2075], friction: 0.5}
  - {name: divider, shape: box, size: [0.01, 0.23, 0.28], position: [0.45, -0.035, 0.28]}
unknown: [divider]
steps:
  - pick_and_place: {place: [0.4, -0.3, 0.15], bin: [0.16, 0.16, 0.04]}
success:
  in_bin: {min: 1}
  placement_error: {max: 0.02}
  unexpected_contacts: {min: 1}
