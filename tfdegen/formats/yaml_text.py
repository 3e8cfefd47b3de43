"""YAML text to plain values, without the surprises of YAML 1.1 and within limits."""

import re
from typing import Any

import yaml

from tfdegen.errors import UserError

MAX_YAML_BYTES = 100_000
MAX_DEPTH = 50
MAX_VALUES = 100_000


def parse_yaml(text: str, source: str) -> Any:
    """A repeated key is an error. Dates, and numbers such as 010 or 1:30, stay as text.

    Args:
        text: one YAML document.
        source: names it in errors.
    """
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{source}, line {mark.line + 1}" if mark and "\n" in text else source
        raise UserError(f"{place} is not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, ValueError, LookupError) as error:
        raise UserError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        # The count of values in each finished node, and their depth, with aliases written out.
        self._sizes: dict[yaml.Node, tuple[int, int]] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise _problem(f"it is nested over {MAX_DEPTH} deep", self.peek_event())
        is_alias = self.check_event(yaml.AliasEvent)
        node = super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            self._measure(node)
        elif node not in self._sizes:
            raise _problem("an alias lies inside its own anchor", node)
        return node

    def _measure(self, node: yaml.Node) -> None:
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            children = [child for pair in node.value for child in pair]
            seen = set()
            for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
                if key.value in seen:
                    raise _problem(f"the key '{key.value}' is repeated; join the two", key)
                seen.add(key.value)
        count = 1 + sum(self._sizes[child][0] for child in children)
        depth = 1 + max((self._sizes[child][1] for child in children), default=0)
        if count > MAX_VALUES or depth > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values, or {MAX_DEPTH} deep"
            raise _problem(f"with its aliases it is over the limit of {limits}", node)
        self._sizes[node] = count, depth

    def _number(self, node: yaml.ScalarNode) -> Any:
        """YAML 1.1 reads 010 as eight, and 1:30 as ninety."""
        if re.fullmatch(r"[-+]?0\d+|.*:.*", node.value):
            return node.value
        if len(node.value) > 100:
            raise _problem("a number is over the limit of 100 digits", node)
        is_whole = node.tag.endswith("int")
        return self.construct_yaml_int(node) if is_whole else self.construct_yaml_float(node)


def _problem(problem: str, where: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=where.start_mark)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader._number)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader._number)
