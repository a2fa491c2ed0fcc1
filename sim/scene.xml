<!-- A gripper on three slides, a cube that only friction holds, and a pad to put it on. -->
<mujoco model="pick-and-place">
  <!-- Elliptic cones with a high impratio keep the cube from creeping out of the fingers. -->
  <option timestep="0.01" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <size memory="512K"/>

  <default>
    <default class="drawn">
      <geom contype="0" conaffinity="0"/>
    </default>
    <default class="arm">
      <joint type="slide"/>
      <position kp="2500" kv="70" forcerange="-60 60"/>
    </default>
    <default class="finger">
      <joint type="slide" range="0 0.048" armature="0.2"/>
      <!-- Fingers touch the cube and the table, but not each other. -->
      <geom type="box" size="0.009 0.004 0.03" mass="0.05" friction="1.2" conaffinity="0"
            rgba="0.2 0.2 0.22 1"/>
    </default>
  </default>

  <worldbody>
    <light pos="0.3 -0.4 1" dir="-0.3 0.4 -1" directional="true"/>
    <camera name="front" pos="0 -0.6 0.45" xyaxes="1 0 0 0 0.55 0.83"/>
    <geom name="table" type="plane" size="0.35 0.35 0.01" friction="0.6" rgba="0.85 0.82 0.76 1"/>

    <body name="goal" mocap="true">
      <geom class="drawn" type="cylinder" size="0.05 0.0005" rgba="0.2 0.65 0.35 1"/>
    </body>

    <!-- The hand's origin is the tool centre point, between the fingertips. -->
    <body name="hand" gravcomp="1">
      <joint name="x" class="arm" axis="1 0 0"/>
      <joint name="y" class="arm" axis="0 1 0"/>
      <joint name="z" class="arm" axis="0 0 1"/>
      <geom name="palm" type="box" pos="0 0 0.06" size="0.016 0.058 0.01" mass="0.8"
            conaffinity="0" rgba="0.9 0.9 0.92 1"/>
      <geom class="drawn" type="cylinder" pos="0 0 0.13" size="0.02 0.06" mass="0.1"
            rgba="0.6 0.62 0.66 1"/>
      <body name="left" pos="0 0.004 0.02" gravcomp="1">
        <joint name="left" class="finger" axis="0 1 0"/>
        <geom name="left" class="finger"/>
      </body>
      <body name="right" pos="0 -0.004 0.02" gravcomp="1">
        <joint name="right" class="finger" axis="0 -1 0"/>
        <geom name="right" class="finger"/>
      </body>
    </body>

    <body name="cube" pos="0 0 0.02">
      <freejoint name="cube"/>
      <geom name="cube" type="box" size="0.02 0.02 0.02" mass="0.08" friction="0.6"
            rgba="0.85 0.25 0.2 1"/>
    </body>
  </worldbody>

  <equality>
    <joint joint1="left" joint2="right"/>
  </equality>

  <actuator>
    <position class="arm" joint="x"/>
    <position class="arm" joint="y"/>
    <position class="arm" joint="z"/>
    <position joint="left" kp="300" kv="14" forcerange="-6 6"/>
    <position joint="right" kp="300" kv="14" forcerange="-6 6"/>
  </actuator>
</mujoco>
