<!-- For realsense2_camera with its defaults, whose depth is neither aligned nor synchronised.
     Start the driver yourself. The other arguments of detector.launch.xml work here too. -->
<launch>
  <arg name="camera" default="/camera/{camera}"
       description="The driver's namespace and name. {camera} is each of cameras, or else camera"/>

  <include file="$(find-pkg-share wiry_detector)/launch/detector.launch.xml">
    <arg name="image" value="$(var camera)/color/image_raw"/>
    <arg name="camera_info" value="$(var camera)/color/camera_info"/>
    <arg name="depth" value="$(var camera)/depth/image_rect_raw"/>
    <arg name="depth_camera_info" value="$(var camera)/depth/camera_info"/>
  </include>
</launch>
