# For Humble. Add wiry to your own observation_sources, and size the circles to your robot.
collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_raw
    cmd_vel_out_topic: cmd_vel
    source_timeout: 1.0  # Humble then ignores the source; only the costmap layer stops the robot
    polygons: [stop_zone, slow_zone]
    stop_zone:
      type: circle
      radius: 0.8  # takes in cautious_distance from a camera up to 0.2 m ahead of the base
      action_type: stop
      max_points: 3
    slow_zone:
      type: circle
      radius: 1.2
      action_type: slowdown
      slowdown_ratio: 0.4
      max_points: 3
    observation_sources: [wiry]
    wiry:
      type: pointcloud
      topic: /wiry_detector/obstacles
      min_height: 0.05
      max_height: 2.0
