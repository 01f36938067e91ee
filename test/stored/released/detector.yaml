# The node's defaults. Copy this file, edit it, and pass it as params_file.
# Everything but autostart can also be changed while the node runs.
/**:
  ros__parameters:
    # A shipped name, a path, or a list of them. Set here, it wins over the launch argument.
    # model: ladder
    min_score: 0.5
    heights: [0.0, 0.0]     # object heights to search, in pixels; [0, 0] fits the frame
    threads: 1

    # The camera
    rotation: 0             # degrees to turn the image clockwise so that it is upright
    rectified: false        # true for an image_rect topic
    reliability: auto       # or reliable, or best_effort
    depth_scale: 0.0        # metres per depth unit; 0 takes it from the encoding
    depth_max_skew: 0.05    # most seconds between an image and its depth

    # Its mounting: from /tf_static, unless camera_height is set
    floor_frame: ""         # empty tries base_footprint, then base_link
    camera_height: 0.0      # metres from floor to lens
    camera_pitch: 0.0       # radians that it looks down

    # A track becomes an obstacle after confirm_frames detections of at least confirm_score
    confirm_frames: 3
    confirm_score: 0.8
    track_timeout: 1.0      # seconds that an unseen track keeps its id
    cautious_distance: 0.5  # metres at which an object that cannot be ranged is put

    # Keep these equal to raytrace_min_range and raytrace_max_range in Nav2
    clearing_near: 1.5
    clearing_far: 4.5

    marker_lifetime: 1.0    # seconds; 0 is for ever
    autostart: true         # false leaves the lifecycle transitions to you
