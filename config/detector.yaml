# The node's defaults. Copy this file, edit it, and pass it as params_file.
# What is commented out is also a launch argument, over which it wins if you set it here.
# Everything but autostart, cameras and the topics can also be changed while the node runs.
/**:
  ros__parameters:
    # indoor, one of its classes, a path, or a list of them.
    # model: indoor
    min_score: 0.5
    heights: [0.0, 0.0]     # object heights to search, in pixels; [0, 0] fits the frame
    threads: 1
    # max_rate: 0.0         # frames a second of each camera; 0 is unlimited

    # Several cameras, such as [front, left]. docs/cameras.md tells what each can have for itself.
    # cameras: ""
    required_cameras: ""    # while one of these is dead or blind, Nav2 stops the robot

    # The camera. An empty topic is the input's own name.
    # image_topic: ""
    # camera_info_topic: ""
    # depth_topic: ""
    # depth_camera_info_topic: ""
    rotation: 0             # degrees to turn the image clockwise so that it is upright
    rectified: false        # true for rectified images whose topic does not say "rect"
    reliability: auto       # or reliable, or best_effort
    depth_scale: 0.0        # metres per depth unit; 0 takes it from the encoding
    depth_max_skew: 0.05    # maximum seconds between an image and its depth

    # Its mounting: from TF, unless camera_height is set
    floor_frame: ""         # empty takes base_footprint, or else finds the floor
    camera_height: 0.0      # metres from floor to lens
    camera_pitch: 0.0       # downward, in radians
    fixed_frame: odom       # stays still and level as the robot moves

    track_timeout: 1.0      # seconds that an unseen track keeps its id
    marker_lifetime: 1.0    # seconds; 0 is unlimited
    autostart: true         # false leaves the lifecycle transitions to you
