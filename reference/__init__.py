"""The solved assignment. Nothing in this folder goes to students."""
