# The bundled 7-joint arm with a probe. Every other parameter keeps its default.
/**:
  ros__parameters:
    format_version: 1
    robot:
      description: package://robot_contact_control/urdf/arm7.urdf.xacro
      tool_frame: tool0
      armature: [1.0, 1.0, 1.0, 1.0, 0.2, 0.2, 0.2]
