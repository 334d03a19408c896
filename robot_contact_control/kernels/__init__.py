"""The control cycle: functions over one block of memory, compiled by numba."""
