"""What the launch files do.

They run under the interpreter of `ros2`, which may have none of our dependencies. So `launching`
and `plan` import none, and ask `planning`, in a process of its own, what to start.
"""
