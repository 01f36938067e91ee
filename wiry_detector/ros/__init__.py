"""The ROS 2 nodes: they convert, call and publish. Nothing else imports rclpy."""
