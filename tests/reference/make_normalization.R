# Write edgeR's TMM factors and DESeq2's size factors for the parity tests.
#
#   apt-get install r-bioc-deseq2 r-bioc-edger     # 1.38.3 and 3.40.2 on Debian 12
#   Rscript tests/reference/make_normalization.R
suppressMessages({library(DESeq2); library(edgeR)})
stopifnot(packageVersion("DESeq2") == "1.38.3", packageVersion("edgeR") == "3.40.2")
out <- "tests/reference/normalization"
dir.create(out, showWarnings = FALSE)
save <- function(table, name) write.table(table, gzfile(file.path(out, paste0(name, ".tsv.gz"))), sep = "\t", quote = FALSE, col.names = NA)

set.seed(1)
draw <- function(genes, samples, mean, size) matrix(rnbinom(genes * samples, mu = mean * rexp(genes), size = size), genes)
awkward <- list(
  sparse = draw(600, 6, 0.6, 0.5),
  mostly_zero = draw(800, 9, 0.15, 0.1),
  tied = matrix(sample(1:4, 1500, replace = TRUE), 300),
  low_counts = draw(500, 5, 3, 5),
  two_samples = draw(400, 2, 4, 5),
  identical = draw(200, 1, 50, 5)[, c(1, 1, 1)],
  proportional = draw(200, 1, 50, 5) %*% t(c(1, 3, 7)),
  disjoint = cbind(c(5, 9, 0, 0), c(0, 0, 4, 7), c(1, 2, 3, 4)),
  three_genes = draw(3, 4, 100, 5) + 1,
  one_sample = draw(20, 1, 50, 5)
)
for (name in names(awkward)) {
  dimnames(awkward[[name]]) <- list(paste0("g", seq_len(nrow(awkward[[name]]))), paste0("s", seq_len(ncol(awkward[[name]]))))
  save(awkward[[name]], name)
}
bundled <- sapply(c("airway", "pasilla", "marioni", "geuvadis"), simplify = FALSE,
                  function(name) as.matrix(read.delim(sprintf("data/%s_counts.tsv.gz", name), row.names = 1)))

tables <- c(bundled, awkward)
factors <- lapply(names(tables), function(name) {
  counts <- tables[[name]]
  dds <- suppressMessages(DESeqDataSetFromMatrix(counts, data.frame(row.names = colnames(counts)), ~ 1))
  deseq <- function(...) tryCatch(sizeFactors(estimateSizeFactors(dds, ...)), error = function(e) NA)  # every gene has a zero
  data.frame(table = name, tmm = suppressWarnings(calcNormFactors(counts)), median_of_ratios = deseq(),
             poscounts = deseq(type = "poscounts"), control_genes = deseq(controlGenes = seq(1, nrow(counts), by = 2)))
})
save(do.call(rbind, factors), "factors")
