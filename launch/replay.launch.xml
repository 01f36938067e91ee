<!-- Plays a bag to the live node, on the bag's own clock. The other arguments of
     detector.launch.xml, such as cameras, camera_info, depth and rviz, work here too. -->
<launch>
  <arg name="bag" description="A rosbag2 folder or file"/>
  <arg name="image" description="Its Image or CompressedImage topic"/>
  <arg name="rate" default="1.0" description="Lower it if the node skips frames"/>

  <include file="$(find-pkg-share wiry_detector)/launch/detector.launch.xml">
    <arg name="image" value="$(var image)"/>
    <arg name="namespace" value=""/>
    <arg name="use_sim_time" value="true"/>
  </include>

  <!-- The delay lets the node match the type and the QoS of the bag's topics. -->
  <executable name="play" output="screen"
              launch-prefix="$(exec-in-pkg when_ready wiry_detector)"
              cmd="ros2 bag play $(var bag) --clock 100 --delay 3 --rate $(var rate) --disable-keyboard-controls"/>
</launch>
