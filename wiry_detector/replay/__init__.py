"""Recordings through the node's own steps, without ROS."""
