<!-- Plays the built-in clip, with its depth and CameraInfo, to the detector and rviz. -->
<launch>
  <arg name="rviz" default="true" description="Also start rviz"/>

  <node pkg="wiry_detector" exec="clip_player" output="screen"/>
  <include file="$(find-pkg-share wiry_detector)/launch/detector.launch.xml">
    <arg name="rviz" value="$(var rviz)"/>
  </include>
</launch>
