"""The compiled kernels, the shared block and the loop that hosts them."""
