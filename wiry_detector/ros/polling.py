"""Subscriptions that the frames' thread reads itself.

To have rclpy's executor deliver a message, and hand it on, takes several times as long.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.guard_condition import GuardCondition
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node, SubscriptionEventCallbacks
from rclpy.qos import QoSProfile
from rclpy.subscription import Subscription


def subscribe(node: Node, kind: type, topic: str, qos: QoSProfile) -> Subscription:
    """Its messages wait in DDS until they are taken."""
    return node.create_subscription(
        kind,
        topic,
        lambda message: None,
        qos,
        callback_group=_NeverExecuted(),
        # rclpy's own warning of a mismatch would be wrong: the next `match` mends it.
        event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
    )


def take(subscription: Subscription, raw: bool = False) -> Iterator[tuple[Any, dict[str, int]]]:
    """The messages that have come, oldest first, each with the middleware's record of it."""
    for _ in range(subscription.qos_profile.depth):
        if (taken := subscription.handle.take_message(subscription.msg_type, raw)) is None:
            return
        yield taken


class MessageWaiter:
    def __init__(self, node: Node, max_subscriptions: int) -> None:
        self._guard = GuardCondition(None, None, node.context)
        self._set = rclpy_implementation.WaitSet(
            max_subscriptions, 1, 0, 0, 0, 0, node.context.handle
        )

    def wait(self, subscriptions: Sequence[Subscription], seconds: float) -> None:
        """Until one of them has a message, or `wake` is called."""
        self._set.clear_entities()
        self._set.add_guard_condition(self._guard.handle)
        for subscription in subscriptions:
            self._set.add_subscription(subscription.handle)
        self._set.wait(round(max(seconds, 0) * 1e9))

    def wake(self) -> None:
        """Any thread may call it."""
        self._guard.trigger()

    def close(self) -> None:
        self._set.destroy_when_not_in_use()
        self._guard.destroy()


class _NeverExecuted(CallbackGroup):
    def can_execute(self, entity: Any) -> bool:
        return False

    beginning_execution = can_execute

    def ending_execution(self, entity: Any) -> None:
        pass
