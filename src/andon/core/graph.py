"""What comes before, after and beside what: of a flow's steps, and of anything else that has dependencies."""

from collections.abc import Callable, Iterable, Sequence

from andon.core.flow import Flow


def dependencies_first(names: Iterable[str], needs: Callable[[str], Sequence[str]]) -> list[str]:
    """Those names and all that they need. A cycle is no fault, and a chain may be too long for recursion."""
    order, seen, pending = list[str](), set[str](), [(name, False) for name in reversed(list(names))]
    while pending:
        name, is_ready = pending.pop()
        if is_ready:
            order.append(name)
        elif name not in seen:
            seen.add(name)
            pending += [(name, True), *((each, False) for each in reversed(needs(name)))]
    return order


class Graph:
    """Sets of steps are bits of an integer, so that a flow of thousands costs little more than one of ten."""

    def __init__(self, flow: Flow) -> None:
        self.after = dict(flow.dependencies())
        self.next: dict[str, list[str]] = {name: [] for name in self.after}
        self._bit = {name: 1 << number for number, name in enumerate(self.after)}
        self._before, self._onward = dict.fromkeys(self.after, 0), dict(self._bit)
        for name, after in self.after.items():
            for earlier in after:
                self.next[earlier].append(name)
                self._before[name] |= self._before[earlier] | self._bit[earlier]
        for name in reversed(self.after):
            for later in self.next[name]:
                self._onward[name] |= self._onward[later]
        self._writers = sum(bit for name, bit in self._bit.items() if flow.steps[name].may_write)

    def comes_before(self, earlier: str, name: str) -> bool:
        return bool(self._before.get(name, 0) & self._bit.get(earlier, 0))

    def forks(self, name: str) -> bool:
        """Whether it writes, and another writer may run beside it."""
        return bool(self._bit.get(name, 0) & self._writers and self._beside(name) & self._writers)

    def onward_from(self, name: str) -> set[str]:
        return self._names(self._onward[name])

    def readers_beside(self, name: str) -> set[str]:
        return self._names(self._beside(name) & ~self._writers)

    def closing_readers(self) -> list[str]:
        """The steps that no writer follows or runs beside: what they say is about the flow's final content."""
        return [name for name in self.after if not (self._onward[name] | self._beside(name)) & self._writers]

    def _beside(self, name: str) -> int:
        return ~(self._before[name] | self._onward[name])

    def _names(self, bits: int) -> set[str]:
        return {name for name, bit in self._bit.items() if bit & bits}
