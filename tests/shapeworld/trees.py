"""Hypothesis strategies for any tree of the language, natural or not."""

from hypothesis import strategies as st

from tfdegen.shapeworld.meaning.count_comparisons import Difference, Multiple
from tfdegen.shapeworld.meaning.phrases import Extreme, Kind, Nearest, The
from tfdegen.shapeworld.meaning.predicates import Is, Proximity, Relation
from tfdegen.shapeworld.meaning.quantifiers import FRACTIONS, Count, Proportion, Ratio
from tfdegen.shapeworld.meaning.relations import RELATIONS
from tfdegen.shapeworld.meaning.sentences import Compound, Exists, Statement


def below(limit):
    return st.integers(0, limit - 1)


flags, comparators, numbers = below(2), below(6), below(5) | below(16)
totals = st.just(-1) | st.integers(2, 15)
# Vague kinds have members in most worlds, so that meanings are really compared.
kinds = st.builds(Kind, st.just(-1) | below(7), st.just(-1) | below(8))
simple = kinds | st.builds(The, kinds)
phrases = (
    simple
    | st.builds(Extreme, kinds, below(8), flags)
    | st.builds(Nearest, kinds, flags, flags, simple)
)
predicates = (
    st.builds(Is, flags, kinds)
    | st.builds(Relation, flags, below(len(RELATIONS)), phrases)
    | st.builds(Proximity, flags, flags, simple, simple)
)
clauses = (
    st.builds(Exists, flags, kinds)
    | st.builds(Statement, phrases, predicates)
    | st.builds(Count, kinds, predicates, totals, comparators, numbers)
    | st.builds(Ratio, kinds, predicates, totals, comparators, below(len(FRACTIONS)))
    | st.builds(Proportion, kinds, predicates, totals, below(5))
    | st.builds(Difference, kinds, kinds, predicates, flags, numbers)
    | st.builds(Multiple, kinds, kinds, predicates, comparators, below(3))
)
captions = clauses | st.builds(Compound, below(4), clauses, clauses)
