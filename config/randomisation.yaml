# What training draws anew for each episode. Each range is [least, most], or one number.
format_version: 1
friction: [0.3, 0.7]
stiffness: [0.5e5, 1.5e5]  # N/m, of contact
mass: [0.08, 0.12]  # kg, of the item
delay: [0, 0.02]  # s, of the policy's observations and actions together
hand_eye_error: [0, 0.003]  # m, by which the camera is not where it is thought to be
# `contact-control calibrate --ranges FILE` adds `arm`: how wrong the calibrated model may still be.
