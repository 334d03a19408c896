"""Pick-and-place: the order, camera fusion, and the task's state machine."""
