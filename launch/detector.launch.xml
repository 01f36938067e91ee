<!-- With cameras, each topic is one for all, which lies under each camera's name unless it begins
     with a slash, or one for each: cameras:=front,rear image:=/oak/rgb/image_raw,/usb/image_raw -->
<launch>
  <arg name="cameras" default="" description="Names of several cameras, as in front,left"/>
  <arg name="image" default="image" description="Image or CompressedImage topic"/>
  <arg name="camera_info" default="camera_info" description="Its CameraInfo topic"/>
  <arg name="depth" default="depth" description="Depth topic, if there is one"/>
  <arg name="depth_camera_info" default="depth_camera_info"
       description="Its CameraInfo topic, if that is not beside it"/>
  <arg name="model" default="indoor"
       description="indoor, one of its classes, or a file's path; or several, as in ladder,seat"/>
  <arg name="scan" default="scan" description="LaserScan topic, if there is one"/>
  <arg name="max_rate" default="0.0" description="Frames a second of each camera; 0 is unlimited"/>
  <arg name="params_file" default="$(find-pkg-share wiry_detector)/config/detector.yaml"
       description="Parameters; what it sets wins over the arguments"/>
  <arg name="namespace" default=""/>
  <arg name="use_sim_time" default="false"/>
  <arg name="rviz" default="false" description="Also start rviz, with the first camera's overlay"/>

  <group>
    <!-- set_parameter cannot pass a list on, so [front, left] loses its brackets and quotes. -->
    <let name="names" value="$(eval &quot;'''$(var cameras) '''.translate(dict.fromkeys([34, 39, 91, 93])).strip()&quot;)"/>
    <let name="several" value="$(eval &quot;'$(var names)' != ''&quot;)"/>
    <let name="first" value="$(eval &quot;'$(var names)'.split(',')[0].strip()&quot;)"/>
    <let name="outputs" value="wiry_detector"/>
    <let name="outputs" value="wiry_detector/$(var first)" if="$(var several)"/>

    <push-ros-namespace namespace="$(var namespace)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>
    <set_parameter name="model" value="$(var model)"/>
    <set_parameter name="max_rate" value="$(var max_rate)"/>
    <set_parameter name="cameras" value="$(var names)" if="$(var several)"/>
    <set_parameter name="image_topic" value="$(var image)"/>
    <set_parameter name="camera_info_topic" value="$(var camera_info)"/>
    <set_parameter name="depth_topic" value="$(var depth)"/>
    <set_parameter name="depth_camera_info_topic" value="$(var depth_camera_info)"/>

    <node pkg="wiry_detector" exec="detector" name="wiry_detector" output="screen">
      <param from="$(var params_file)"/>
      <remap from="scan" to="$(var scan)"/>
    </node>

    <node if="$(var rviz)" pkg="rviz2" exec="rviz2"
          args="-d $(find-pkg-share wiry_detector)/config/detector.rviz">
      <remap from="wiry_detector/debug_image" to="$(var outputs)/debug_image"/>
    </node>
  </group>
</launch>
