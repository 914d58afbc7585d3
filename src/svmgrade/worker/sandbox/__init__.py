"""Keeps student code away from files, the network and other processes."""
