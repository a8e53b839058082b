"""A blueprint's edges: that they hold, and the order which they give its nodes."""

import heapq
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple
from unicodedata import normalize

from andon.project.blueprint.shape import Blueprint, Edge, Node, Pin
from andon.project.blueprint.source import Source
from andon.project.documents import did_you_mean
from andon.project.files import Place


class Wire(NamedTuple):
    source: str
    out_pin: str
    in_pin: str
    is_failure: bool


class Wiring:
    def __init__(self, blueprint: Blueprint, source: Source) -> None:
        self._source = source
        self.nodes: dict[str, Node] = {}
        self.places: dict[str, Place] = {}
        self.into: defaultdict[str, list[Wire]] = defaultdict(list)
        self.out_of: defaultdict[str, list[Wire]] = defaultdict(list)
        for number, node in enumerate(blueprint.nodes):
            self._add_node(node, ("nodes", number))
        for number, edge in enumerate(blueprint.edges):
            self._add_edge(edge, ("edges", number))
        self.order = self._sorted()

    def has_fallback(self, node: Node) -> bool:
        return any(wire.is_failure for wire in self.out_of[node.id])

    def owed_pins(self, node: Node) -> list[Pin]:
        """A result does not owe a pin that only carries the node's failure."""
        wires = self.out_of[node.id]
        spared = {each.out_pin for each in wires if each.is_failure} - {w.out_pin for w in wires if not w.is_failure}
        return [pin for pin in node.pins if pin.direction == "out" and pin.id not in spared]

    def _add_node(self, node: Node, place: Place) -> None:
        if node.id in self.nodes:
            raise self._source.fault(place, "duplicate id.", "Give each node its own.")
        if len({(pin.id, pin.direction) for pin in node.pins}) < len(node.pins):
            raise self._source.fault((*place, "pins"), "duplicate pin id.", "Give each pin its own.")
        self.nodes[node.id], self.places[node.id] = node, place

    def _add_edge(self, edge: Edge, place: Place) -> None:
        source, out = self._end(edge.source, "out", (*place, "from"))
        target, into = self._end(edge.to, "in", (*place, "to"))
        contracts = (out.contract, into.contract, edge.contract or out.contract)
        if len({normalize("NFC", contract) for contract in contracts}) > 1:
            own = f", and the edge says '{edge.contract}'" * bool(edge.contract)
            cause = f"{edge.source} gives '{out.contract}', {edge.to} takes '{into.contract}'{own}."
            raise self._source.fault(place, f"mismatched contracts: {cause}", "Name the same contract in each.")
        wire = Wire(source, out.id, into.id, edge.channel != "happy")
        self.into[target].append(wire)
        self.out_of[source].append(wire)

    def _end(self, text: str, direction: str, place: Place) -> tuple[str, Pin]:
        name, _, pin_id = text.partition(".")
        if name not in self.nodes:
            raise self._source.fault(
                place, f"dangling edge: there is no node '{name}'.", did_you_mean(name, self.nodes)
            )
        pins = {pin.id: pin for pin in self.nodes[name].pins if pin.direction == direction}
        if pin_id not in pins:
            remedy = did_you_mean(text, (f"{name}.{each}" for each in pins)) if pins else "Declare it under `pins`."
            raise self._source.fault(place, f"dangling edge: node {name} has no {direction} pin '{pin_id}'.", remedy)
        return name, pins[pin_id]

    def _sorted(self) -> list[Node]:
        sorter = TopologicalSorter({name: [wire.source for wire in self.into[name]] for name in self.nodes})
        try:
            sorter.prepare()
        except CycleError as error:
            cycle, remedy = error.args[1], "Remove one edge. To repeat work, use a `loop-until-dry` node."
            raise self._source.fault(self.places[cycle[0]], f"a cycle: {' -> '.join(cycle)}.", remedy) from None
        order, ready = [], list[str]()
        while sorter.is_active():
            for name in sorter.get_ready():
                heapq.heappush(ready, name)
            order.append(self.nodes[heapq.heappop(ready)])
            sorter.done(order[-1].id)
        return order
