"""`contact-control watch`: the arm in a terminal and in Rerun. Nothing here can command it."""
