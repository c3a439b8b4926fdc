"""Replays recorded threads with a core for each, and finds out how long each lock is held and waited for."""

import heapq
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from typing import NamedTuple


class Action(IntEnum):
    """As in recording.hpp."""

    LOCKED = 0
    TRIED = 1
    UNLOCKED = 2


class Event(NamedTuple):
    work: int  # nanoseconds since the lane's event before
    action: int
    lock: str


Lane = list[Event]


@dataclass
class Outcome:
    """In nanoseconds."""

    ends: list[int]  # by lane
    waits: list[int]  # by lane
    held: Counter[str] = field(default_factory=Counter)  # by lock
    holds: Counter[str] = field(default_factory=Counter)  # their number, by lock


class SharedHeaps:
    """The shards that serve calls without a bin. A thread keeps to one until that is busy, and then takes the first
    that is free from its own core's on. Threads that share a few cores seldom meet there, so a recording does not show
    how they would spread.
    """

    KIND = "shared heap"

    def __init__(self) -> None:
        self.seats: Counter[int] = Counter()  # by lane
        self.busy: set[int] = set()

    def redirect(self, index: int, event: Event) -> Event:
        if not event.lock.startswith(self.KIND):
            return event
        if event.action == Action.UNLOCKED:
            self.busy.remove(self.seats[index])
        else:
            if self.seats[index] in self.busy:
                self.seats[index] = next(seat for seat in count(index) if seat not in self.busy)
            self.busy.add(self.seats[index])
        return event._replace(lock=f"{self.KIND} {self.seats[index]}")


def lanes_in_company(events: list[tuple[int, Event]], aside: set[int]) -> dict[int, Lane]:
    """Sorts events into their lanes, up to where one worker is left: nobody can wait for what that does alone."""
    ends = {number: index for index, (number, _) in enumerate(events) if number not in aside}
    cut = sorted(ends.values())[-2]
    lanes: defaultdict[int, Lane] = defaultdict(list)
    depths: Counter[int] = Counter()
    for index, (number, event) in enumerate(events):
        if index <= cut or depths[number] != 0:
            lanes[number].append(event)
            depths[number] += -1 if event.action == Action.UNLOCKED else 1
    return lanes


def rotated(lane: Lane, share: float) -> Lane:
    """Starts the lane that far in, at a point where it holds no lock, so that its copies are not in step."""
    depth = 0
    for index, event in enumerate(lane):
        if depth == 0 and index >= share * len(lane):
            return lane[index:] + lane[:index]
        depth += -1 if event.action == Action.UNLOCKED else 1
    return lane


def stretched(lane: Lane, length: int) -> Lane:
    """Spreads the time that the thread slept evenly before its holds, so that the lane has that length."""
    depth, is_outside = 0, []
    for event in lane:
        is_outside.append(depth == 0)
        depth += -1 if event.action == Action.UNLOCKED else 1
    pause = max(length - sum(event.work for event in lane), 0) // sum(is_outside)
    return [event._replace(work=event.work + pause * outside) for event, outside in zip(lane, is_outside, strict=True)]


def require_ended(lanes: list[Lane], positions: list[int]) -> None:
    if positions != [len(lane) for lane in lanes]:
        raise ValueError("the lanes deadlock")


def simulate(lanes: list[Lane], transfer: int) -> Outcome:
    """Waiters queue in order. A hold takes `transfer` longer if the lock's last holder was another lane.

    A lock that was only tried makes nobody wait, and its time counts even where two lanes overlap in it.
    """
    outcome = Outcome([0] * len(lanes), [0] * len(lanes))
    positions = [0] * len(lanes)
    queues: defaultdict[str, deque[tuple[int, int]]] = defaultdict(deque)  # lanes and their arrivals, holder first
    shared_heaps = SharedHeaps()
    last_holders: dict[str, int] = {}
    taken_at: dict[tuple[str, int], int] = {}
    agenda = [(lane[0].work, index) for index, lane in enumerate(lanes) if lane]
    heapq.heapify(agenda)

    def go_on(index: int, now: int) -> None:
        outcome.ends[index] = now
        positions[index] += 1
        if positions[index] < len(lanes[index]):
            heapq.heappush(agenda, (now + lanes[index][positions[index]].work, index))

    def take(lock: str, index: int, now: int) -> None:
        taken_at[lock, index] = now
        outcome.holds[lock] += 1
        has_moved = last_holders.get(lock, index) != index
        last_holders[lock] = index
        go_on(index, now + transfer * has_moved)

    while agenda:
        now, index = heapq.heappop(agenda)
        _, action, lock = shared_heaps.redirect(index, lanes[index][positions[index]])
        queue = queues[lock]
        if action == Action.UNLOCKED:
            outcome.held[lock] += now - taken_at.pop((lock, index))
            go_on(index, now)
            if queue and queue[0][0] == index:
                queue.popleft()
                if queue:
                    waiter, arrival = queue[0]
                    outcome.waits[waiter] += now - arrival
                    take(lock, waiter, now)
            continue
        if action == Action.LOCKED:
            queue.append((index, now))
        if action == Action.TRIED or len(queue) == 1:
            take(lock, index, now)
    require_ended(lanes, positions)
    return outcome
