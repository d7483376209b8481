# Print the seconds that it takes to solve each pathway's system anew for each of 2,000 draws.
# This stands in for the SPIA package, which works that way and is not in Debian.
ranked <- read.delim("tests/reference/airway_ranked.tsv.gz", row.names = 1)
selected <- ranked[which(ranked$padj < 0.05 & abs(ranked$log2FoldChange) > 1), ]
files <- list.files(commandArgs(trailingOnly = TRUE), full.names = TRUE)
matrices <- lapply(files, function(file) as.matrix(read.csv(file, row.names = 1)))
cat(system.time(for (b in matrices) {
  system <- diag(nrow(b)) - b
  measured <- which(rownames(b) %in% rownames(ranked))
  n <- sum(rownames(b) %in% rownames(selected))
  for (draw in 1:2000) {
    change <- numeric(nrow(b))
    change[measured[sample.int(length(measured), n)]] <- sample(selected$log2FoldChange, n)
    total <- sum(solve(system, change) - change)
  }
})[["elapsed"]])
