"""Where a pathway's genes and edges go on the page."""

from collections.abc import Hashable
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np

from rnaseq_teach.pathways import Pathway


def layered(graph: Pathway) -> tuple[dict[Hashable, tuple[int, float]], list[list[Hashable]]]:
    """Arrange genes in columns, so that all edges but feedback run to the right.

    An edge gets a place of its own in each column that it crosses, and so passes no gene.
    Returns every place as (column, height from 0 to 1), and each edge's route through them.
    """
    column_of: dict[Hashable, int] = _depths(graph)
    routes: list[list[Hashable]] = []
    for number, (source, target, _) in enumerate(graph.edges):
        first, last = column_of[source], column_of[target]
        crossed = list(range(first, last, 1 if last > first else -1))[1:]
        column_of |= {(number, column): column for column in crossed}
        routes.append([source, *((number, column) for column in crossed), target])

    links = nx.Graph([link for route in routes for link in pairwise(route)])
    links.add_nodes_from(column_of)
    columns = [[n for n in column_of if column_of[n] == i] for i in sorted(set(column_of.values()))]
    height = dict.fromkeys(column_of, 0.5)
    for column in (columns + columns[::-1]) * 4:  # move each place towards its neighbours
        column.sort(
            key=lambda node: float(np.mean([height[other] for other in links[node]] or [1]))
        )
        sizes = np.array([1 if isinstance(node, str) else 0.5 for node in column])
        height |= zip(column, (sizes.cumsum() - sizes / 2) / sizes.sum(), strict=True)
    return {node: (column_of[node], height[node]) for node in column_of}, routes


def _depths(graph: Pathway) -> dict[Any, int]:
    whole = nx.DiGraph([edge[:2] for edge in graph.edges])
    whole.add_nodes_from(graph.members)
    starts = sorted(
        whole, key=lambda gene: (whole.in_degree(gene) > 0, -len(nx.descendants(whole, gene)), gene)
    )
    whole.add_edges_from((0, gene) for gene in starts)
    finished = {gene: i for i, gene in enumerate(nx.dfs_postorder_nodes(whole, 0))}
    whole.remove_node(0)
    forward = nx.subgraph_view(whole, filter_edge=lambda a, b: finished[a] > finished[b])
    depth = {
        gene: i for i, layer in enumerate(nx.topological_generations(forward)) for gene in layer
    }
    for gene in starts:  # a regulator with nothing upstream stands just before its first target
        if not forward.in_degree(gene):
            depth[gene] = min((depth[target] for target in forward[gene]), default=1) - 1
    return depth
