"""A whole program, checked with no simulator attached."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lark import Token

from hideseek.authoring.inkling.clauses import Clauses, Signature
from hideseek.authoring.inkling.functions import Tracer
from hideseek.authoring.inkling.schedule import read_schedule
from hideseek.authoring.inkling.syntax import Node, Source, name_of, only, parts
from hideseek.authoring.inkling.types import Structure

REFUSED = {
    "programmed": "programmed concepts",
    "imported": "imported concepts",
    "selection": "selectors",
    "mask": "masks",
    "combination": "`do` expressions",
}


@dataclass
class Program:
    source: Source
    concept: str
    signature: Signature
    arguments: dict[str, Any]  # of a Task, but for its simulator
    objectives: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_program(path: Path) -> Program:
    return compile_program(Source.read(path))


def compile_program(source: Source) -> Program:
    tree = source.parse()
    for node in tree.iter_subtrees_topdown():
        if node.data in REFUSED:
            raise source.error(node, f"{REFUSED[node.data]} are not supported; write one learned concept")
    graph = only(source, tree, "graph", required=True)
    if len(concepts := parts(graph, "concept")) > 1:
        raise source.error(concepts[1], "concept graphs are not supported; write one learned concept")
    concept = only(source, graph, "concept", required=True)
    curriculum = only(source, concept, "curriculum", required=True)

    tracer = Tracer(source, tree)
    tracer.check_definitions()
    signature = _signature(tracer, graph, concept, only(source, curriculum, "source", required=True))
    clauses = Clauses(tracer, signature, curriculum)
    arguments = clauses.arguments() | read_schedule(tracer, curriculum, signature.config)
    for hint in parts(curriculum, "algorithm"):
        tracer.warn(hint, "algorithm hints are ignored; the study file sets up PPO")
    return Program(
        source, name_of(concept.children[0]), signature, arguments, clauses.objectives, list(tracer.warnings)
    )


def _signature(tracer: Tracer, graph: Node, concept: Node, clause: Node) -> Signature:
    source = tracer.source
    input_name, seen, graph_output = graph.children[:3]
    name, inputs, concept_output = concept.children[:3]
    if [name_of(each) for each in inputs.children] != [name_of(input_name)]:
        raise source.error(inputs, f"the concept must take the graph's one input, {name_of(input_name)!r}")
    for output in parts(graph, "output"):
        if name_of(output.children[0]) != name_of(name):
            raise source.error(output.children[0], f"the only concept is {name_of(name)!r}")
    if not (concept_output or graph_output):
        raise source.error(name, "the concept needs an output type")
    chosen = tracer.type(concept_output or graph_output)
    if graph_output:
        tracer.convert(tracer.begin([chosen])[0], tracer.type(graph_output), graph_output)

    given = clause.children[0]
    simulator = tracer.lookup(given) if isinstance(given, Token) else given
    if getattr(simulator, "data", None) != "simulator":
        raise source.error(given, "a source must be a simulator")
    kinds = tracer.parameters(simulator.children[1])
    if len(kinds) not in (1, 2):
        raise source.error(simulator.children[1], "a simulator takes an action, and perhaps a config")
    config = kinds[1] if len(kinds) == 2 else Structure({})
    if not isinstance(config, Structure):
        raise source.error(simulator.children[1].children[1], "a simulator's config must be a structure")
    places = {"seen": seen, "chosen": concept_output or graph_output}
    places |= {"state": simulator.children[2], "action": simulator.children[1].children[0]}
    return Signature(tracer.type(simulator.children[2]), kinds[0], config, tracer.type(seen), chosen, places)
