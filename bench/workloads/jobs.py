"""Every job, in the order of a run. A group named more-X has jobs like X's, of other types and sizes."""

from groups.axes import AXES, MORE_AXES
from groups.flat import FLAT
from groups.loops import LOOPS
from groups.order import ORDER
from groups.pairs import MORE_PAIRS, PAIRS
from groups.pipelines import PIPELINES
from groups.rows import MORE_ROWS, ROWS
from groups.stencils import MORE_STENCILS, STENCILS
from groups.updates import PERMUTES, UPDATES

JOBS = [
    *(AXES + ROWS + STENCILS + PAIRS),
    *(MORE_AXES + MORE_ROWS + MORE_STENCILS + MORE_PAIRS),
    *(ORDER + LOOPS + UPDATES + FLAT + PIPELINES + PERMUTES),
]
