"""Pathway analysis: over-representation, GSEA and SPIA."""

from rnaseq_teach.pathways.enrichment import gsea_preranked
from rnaseq_teach.pathways.impact import spia
from rnaseq_teach.pathways.over_representation import binomial_tail, hypergeometric_tail, ora
from rnaseq_teach.pathways.running_sum import Ranking, enrichment_score, walk
from rnaseq_teach.pathways.topology import Pathway, pathways_from_edges

__all__ = [
    "Pathway",
    "Ranking",
    "binomial_tail",
    "enrichment_score",
    "gsea_preranked",
    "hypergeometric_tail",
    "ora",
    "pathways_from_edges",
    "spia",
    "walk",
]
