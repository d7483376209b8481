"""Count how often ``verify`` rejects a correct table that was made with other random draws.

uv run python -m benchmarks.false_alarms        (about 4 minutes)
"""

import numpy as np

import rnaseq_teach as rt
from tests.reference_cases import REFERENCE, airway_pathway_inputs

RUNS = 400

if __name__ == "__main__":
    stat, selected = airway_pathway_inputs()
    stat = stat[stat.index.isin(selected.index) | (np.arange(len(stat)) % 8 == 0)]
    generator = np.random.default_rng(0)
    tilts = np.linspace(0, 3, 20)  # from random sets to ones with tiny p-values
    sets = {
        str(i): stat.sample(
            20, weights=np.exp(-tilt * np.linspace(0, 1, len(stat))), random_state=generator
        ).index
        for i, tilt in enumerate(tilts)
    }
    graphs = rt.io.read_pathways(REFERENCE / "random_pathways.tsv.gz")
    given = {
        "ranking": stat,
        "gene_sets": sets,
        "selected": selected,
        "universe": stat.index,
        "pathways": graphs,
    }
    makers = {
        "GSEA": lambda: rt.gsea_preranked(stat, sets, n_permutations=1000, rng=generator),
        "SPIA": lambda: rt.spia(selected, graphs, universe=stat.index, n_draws=2000, rng=generator),
    }
    for method, make in makers.items():
        alarms = sum(not rt.verify.table(make(), **given, rng=generator) for _ in range(RUNS))
        print(f"{method}: {alarms} false alarms in {RUNS} runs", flush=True)
