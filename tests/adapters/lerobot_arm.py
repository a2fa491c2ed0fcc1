"""The simulated arm as a LeRobot plugin: `--robot.type=sim_arm --teleop.type=sim_leader`."""

from dataclasses import dataclass

from lerobot.robots import Robot, RobotConfig
from lerobot.teleoperators import Teleoperator, TeleoperatorConfig

from tests.support.sim_arm import Arm, MotorLeader

made = {}


@RobotConfig.register_subclass("sim_arm")
@dataclass
class SimArmConfig(RobotConfig):
    disable_torque_on_disconnect: bool = True


@TeleoperatorConfig.register_subclass("sim_leader")
@dataclass
class SimLeaderConfig(TeleoperatorConfig):
    pass


class Device:
    is_connected = False
    is_calibrated = True

    def connect(self, calibrate=True):
        self.is_connected = True
        made[self.name] = self

    def disconnect(self):
        self.is_connected = False

    def calibrate(self):
        pass

    def configure(self):
        pass


class SimArm(Device, Arm, Robot):
    name, config_class = "sim_arm", SimArmConfig

    def __init__(self, config):
        Robot.__init__(self, config)
        Arm.__init__(self)
        self.config = config
        self.off_at = None  # where it stood when its motors went off

    def disconnect(self):
        super().disconnect()
        if self.config.disable_torque_on_disconnect:
            self.off_at = dict(self.position)


class SimLeader(Device, MotorLeader, Teleoperator):
    name, config_class = "sim_leader", SimLeaderConfig

    def __init__(self, config):
        Teleoperator.__init__(self, config)
        MotorLeader.__init__(self)
