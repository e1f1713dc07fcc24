"""Papers that several built-ins implement."""

CAPITAL = (
    "Sugihara R, Kato Y, Mori T, Kawahara Y (2022) Alignment of single-cell trajectory trees "
    "with CAPITAL. Nat Commun 13, 5972."
)
CELLRANK = (
    "Lange M, et al. (2022) CellRank for directed single-cell fate mapping. "
    "Nat Methods 19, 159-170."
)
CELLRANK_2 = (
    "Weiler P, Lange M, Klein M, Pe'er D, Theis F (2024) CellRank 2: unified fate mapping in "
    "multiview single-cell data. Nat Methods 21, 1196-1205."
)
GPCCA = (
    "Reuter B, Weber M, Fackeldey K, Röblitz S, Garcia ME (2018) Generalized Markov state "
    "modeling method for nonequilibrium biomolecular dynamics. "
    "J Chem Theory Comput 14, 3579-3594."
)
SCANPY = (
    "Wolf FA, Angerer P, Theis FJ (2018) SCANPY: large-scale single-cell gene expression data "
    "analysis. Genome Biol 19, 15."
)
SCVELO = (
    "Bergen V, Lange M, Peidli S, Wolf FA, Theis FJ (2020) Generalizing RNA velocity to "
    "transient cell states through dynamical modeling. Nat Biotechnol 38, 1408-1414."
)
