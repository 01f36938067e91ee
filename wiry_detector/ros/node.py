"""The detector as a lifecycle node."""

from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_srvs.srv import SetBool

from wiry_detector.errors import InputError
from wiry_detector.perception.problems import Problem
from wiry_detector.perception.settings import NodeSettings
from wiry_detector.ros.diagnostics import Diagnostics
from wiry_detector.ros.parameters import NodeParameters
from wiry_detector.ros.scheduler import Scheduler, load_detector


class DetectorNode(LifecycleNode):
    def __init__(self) -> None:
        super().__init__("wiry_detector")
        self._scheduler: Scheduler | None = None
        self._failure, self._enabled = "", True
        try:
            self._options = NodeParameters(self, self._apply)
        except InputError:
            self.destroy_node()
            raise
        settings = self._options.settings
        self._diagnostics = {
            name: Diagnostics(
                self.get_logger(),
                name,
                self.resolve_topic_name(settings.of_camera(name).topic("image")),
            )
            for name in settings.camera_names
        }
        self.create_service(SetBool, "~/enable", self._enable)
        self._status_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # A node that waits for /clock must still say what it is waiting for.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1.0, self._publish_diagnostics, clock=steady)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = _refusing_impossible_transitions(service.callback)

    def autostart(self) -> None:
        """Apart from `__init__`, so that a node which fails or is stopped here can be destroyed."""
        if self._options.settings.autostart:
            if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                raise InputError(self._failure)
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        settings = self._options.settings
        try:
            detector = load_detector(settings)
        except Exception as error:
            # rclpy would swallow it without a word.
            self._failure = str(error) if isinstance(error, InputError) else repr(error)
            if not settings.autostart:
                self.get_logger().error(self._failure)
            return TransitionCallbackReturn.FAILURE
        self._failure = ""
        self._scheduler = Scheduler(self, detector, settings, self._diagnostics)
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._scheduler is not None
        self._scheduler.start(self._enabled)
        topics = ", ".join(one.image_topic for one in self._diagnostics.values())
        self.get_logger().info(f"ready: listening on {topics}")
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        if self._scheduler is not None and self._scheduler.running:
            self._scheduler.stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        if self._scheduler is not None:
            self._scheduler.close()
            self._scheduler = None
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_cleanup

    def destroy_node(self) -> None:
        self.on_cleanup(None)
        super().destroy_node()
        # rclpy leaves this to the garbage collector, and it keeps the node in DDS.
        self._state_machine.destroy_when_not_in_use()

    def _apply(self, settings: NodeSettings, changed: set[str]) -> None:
        # Setting the same path again reloads it, which picks up a retrained file.
        reload = bool(changed & {"model", "threads"})
        if self._scheduler is not None:
            self._scheduler.reconfigure(settings, reload)
        elif reload:
            load_detector(settings).close()

    def _enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._enabled = request.data
        if self._scheduler is not None and self._scheduler.running:
            self._scheduler.enable(request.data)
        for diagnostics in self._diagnostics.values():
            diagnostics.resolve(Problem.DISABLED)
        response.success, response.message = True, "enabled" if request.data else "disabled"
        return response

    def _publish_diagnostics(self) -> None:
        running = self._scheduler is not None and self._scheduler.running
        if self._scheduler is not None and running:
            self._scheduler.report_silence()
        message, name = DiagnosticArray(), self.get_fully_qualified_name().lstrip("/")
        message.header.stamp = self.get_clock().now().to_msg()
        for diagnostics in self._diagnostics.values():
            if not running:
                diagnostics.report(Problem.INACTIVE, self._failure or "it has not been activated")
            elif not self._enabled:
                diagnostics.report(Problem.DISABLED, "it publishes nothing until ~/enable is true")
            message.status += diagnostics.statuses(name)
        self._status_publisher.publish(message)


def _refusing_impossible_transitions(change_state: Callable) -> Callable:
    """rclpy raises, which ends the process, when asked to activate an active node or the like."""

    def guarded(
        request: ChangeState.Request, response: ChangeState.Response
    ) -> ChangeState.Response:
        try:
            return change_state(request, response)
        except RuntimeError:
            response.success = False
            return response

    return guarded
