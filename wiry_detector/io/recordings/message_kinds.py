"""The names of the message types that are read. Importing this needs no bag library."""

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
SCAN = "sensor_msgs/msg/LaserScan"
TRANSFORMS = "tf2_msgs/msg/TFMessage"
ENCODINGS = ("cdr", "ros1")
_FOXGLOVE = "builtin_interfaces/Time timestamp, string frame_id, uint8[] data, string format"
# The fields of the types that are no part of ROS itself.
PACKETS = {
    "foxglove_msgs/msg/CompressedImage": _FOXGLOVE,
    "foxglove_msgs/msg/CompressedVideo": _FOXGLOVE,
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header, int32 width, int32 height, string encoding, "
        "uint64 pts, uint8 flags, bool is_bigendian, uint8[] data"
    ),
}
IMAGES = (IMAGE, COMPRESSED_IMAGE, *PACKETS)
