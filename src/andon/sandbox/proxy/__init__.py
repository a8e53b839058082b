"""A job's only ways to the network, served from outside its sandbox."""
