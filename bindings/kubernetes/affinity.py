"""Where a pod may lie: node selectors, and affinity to nodes and to pods."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from simcore.bindings.kubernetes.gpus import last_set
from simcore.cluster.jobs import HOST_LABEL, Packing, Requirement
from simcore.io.cursor import Cursor

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
# Operators put such labels on their pods; a selector on one is taken to mean the pod's own kind.
_ADDED = ("training.kubeflow.org/", "jobset.sigs.k8s.io/", "grove.io/", "app.kubernetes.io/")


class Placement(NamedTuple):
    node_terms: tuple[tuple[Requirement, ...], ...]
    packing: tuple[Packing, ...]
    one_per_node: bool


def read_placement(specs: Sequence[Cursor], labels: Mapping[str, str]) -> Placement:
    """`specs` is a pod's own, then any that override it. `labels` are the pod's."""
    selector = {key: value.text() for spec in specs for key, value in spec["nodeSelector"].items()}
    if host := specs[0]["nodeName"].text():
        selector[HOST_LABEL] = host
    common = tuple(Requirement(key, "In", (value,)) for key, value in selector.items())
    to_nodes, to_pods, from_pods = (
        last_set([spec["affinity"][key] for spec in specs])
        for key in ("nodeAffinity", "podAffinity", "podAntiAffinity")
    )
    terms = [common + term for term in _node_terms(to_nodes[_REQUIRED])]
    for unused in (to_nodes[_PREFERRED], specs[0]["topologySpreadConstraints"]):
        if unused.value:
            unused.warn("NOT_SIMULATED", "this is not simulated")
    packing = [
        Packing(term["topologyKey"].required().text(), scope, required)
        for term, scope, required in _self_selecting_terms(to_pods, labels)
    ]
    one_per_node = False
    for term, _, required in _self_selecting_terms(from_pods, labels):
        if required and term["topologyKey"].required().text() == HOST_LABEL:
            one_per_node = True
        else:
            term.warn(
                "NOT_SIMULATED",
                f"anti-affinity is simulated only where it is required, on {HOST_LABEL}",
            )
    return Placement(tuple(filter(None, terms)), tuple(packing), one_per_node)


def read_requirement(expression: Cursor, key: str = "") -> Requirement:
    operator = expression["operator"].required()
    requirement = Requirement(
        key or expression["key"].required().text(),
        operator.word("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"),
        tuple(value.text() for value in expression["values"].elements()),
    )
    if requirement.operator in ("In", "NotIn"):
        expression["values"].required(f"List what the label is {requirement.operator}.")
    if requirement.operator in ("Gt", "Lt"):
        if len(values := expression["values"].elements()) != 1:
            expression["values"].refuse("Gt and Lt take one value", "List one whole number.")
        bound = values[0].whole(least=-(2**63), most=2**63 - 1)
        return Requirement(requirement.key, requirement.operator, (str(bound),))
    return requirement


def _node_terms(required: Cursor) -> Iterator[tuple[Requirement, ...]]:
    if not required:
        yield ()
        return
    for term in required["nodeSelectorTerms"].required().elements():
        requirements = [read_requirement(test) for test in term["matchExpressions"].elements()]
        requirements += [
            read_requirement(test, HOST_LABEL) for test in term["matchFields"].elements()
        ]
        if not requirements:
            term.refuse("an empty term matches no node", "Add `matchExpressions`, or remove it.")
        yield tuple(requirements)


def _self_selecting_terms(
    affinity: Cursor, labels: Mapping[str, str]
) -> Iterator[tuple[Cursor, str, bool]]:
    """The terms that select the pod itself, each with its selector and whether it is required."""
    terms = [(term, True) for term in affinity[_REQUIRED].elements()]
    terms += [(weighted["podAffinityTerm"], False) for weighted in affinity[_PREFERRED].elements()]
    for term, required in terms:
        selector = term["labelSelector"]
        tests = [read_requirement(test) for test in selector["matchExpressions"].elements()]
        tests += [Requirement(k, "In", (v.text(),)) for k, v in selector["matchLabels"].items()]
        if selector and all(
            test.holds(labels) or (test.key not in labels and test.key.startswith(_ADDED))
            for test in tests
        ):
            yield term, ",".join(sorted(map(str, tests))), required
        else:
            term.warn(
                "NOT_SIMULATED", "this does not select the pod's own labels, and is not simulated"
            )
